"""Inputs of the speed benchmarks alone. Those that tests use too are in tests/inputs/."""
