"""Linear prediction from a window of the past: part of the default head, and the baseline."""
