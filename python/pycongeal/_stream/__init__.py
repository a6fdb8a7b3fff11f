"""Sets that are larger than memory or than one machine. Sets that are not take the same path."""
