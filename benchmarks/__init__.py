"""Speed beside other software. See docs/benchmarks.md."""
