"""Saved models: writing them, and applying them to new subjects."""
