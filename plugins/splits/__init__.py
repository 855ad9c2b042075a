"""Readers of files that give a split."""
