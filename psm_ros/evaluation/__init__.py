"""Scores a model on recordings beside two baselines, and plots and reports the result."""
