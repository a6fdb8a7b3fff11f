"""Benchmarks against tuned peers, and the planted data that the tests share with them."""
