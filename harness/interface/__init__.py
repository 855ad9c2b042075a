"""The classes and functions that plugins use. `harness` exports the public ones."""
