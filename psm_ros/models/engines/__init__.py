"""Run a model's equations: compiled by numba, under NumPy, or under torch."""
