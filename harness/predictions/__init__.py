"""Turns finished fits into the stored predictions, and into the record of the run."""
