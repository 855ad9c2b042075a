"""Checks that a model follows the rules for plugins, by fitting it to simulated cohorts as a benchmark would."""
