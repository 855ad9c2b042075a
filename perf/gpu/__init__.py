"""`python -m perf.gpu` checks the networks on a GPU, and times them there."""
