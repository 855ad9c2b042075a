"""Proposes values for a model's options. This package does not depend on folds, fits or metrics."""
