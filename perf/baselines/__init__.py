"""What a competent user would write without this package. Those that tests use too are in tests/oracles/."""
