"""Inputs that the tests and the speed benchmarks share."""
