"""The learned models. In each component `step.py` runs without torch, and `fit.py` learns."""
