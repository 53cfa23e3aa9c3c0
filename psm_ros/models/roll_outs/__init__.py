"""Predictions of the default model for many plans at once, and past its horizon."""
