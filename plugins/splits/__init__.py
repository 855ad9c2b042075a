"""Ways to divide subjects into folds, and readers of files that give a split."""
