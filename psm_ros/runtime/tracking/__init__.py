"""Keeps a filter in step with a live robot."""
