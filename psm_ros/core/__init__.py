"""Specs, episodes, model files and errors."""
