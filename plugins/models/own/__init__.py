"""What the `torch` and `keras` plugins share: they put a user's own network on the trainer of `networks`."""
