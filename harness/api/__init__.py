"""The commands, from Python. The pipeline is imported only when one is called, so that `import harness` is quick."""
