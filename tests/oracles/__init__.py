"""Independent implementations that tests check our numbers against. The speed benchmarks time them too."""
