"""One module for each table of the benchmarks in docs/."""
