"""Timings beside peers. Run one with `python -m benchmarks.NAME`; docs/benchmarks.md has the figures."""
