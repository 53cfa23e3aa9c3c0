"""Heads turn a belief and the coming commands into predicted readings."""
