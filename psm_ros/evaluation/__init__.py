"""Scores, baselines and plots."""
