"""What the results draw. Pillow is imported only here, and by the readers of files."""
