"""Runs the head of the default models that 0.3.0 stored. Nothing fits it any more."""
