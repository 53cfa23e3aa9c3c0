"""Keeps a running model up to date with a robot that changes."""
