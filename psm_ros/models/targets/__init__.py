"""Estimates quantities that only the training data had, such as motion capture."""
