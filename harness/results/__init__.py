"""The results folder. Everything after the predictions can be rebuilt from its `subjects/`."""
