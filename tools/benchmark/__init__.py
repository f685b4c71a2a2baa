"""The parts of tools/bench.py. docs/benchmarks.md describes the method."""
