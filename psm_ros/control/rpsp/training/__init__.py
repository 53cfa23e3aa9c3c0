"""Trains a policy by reinforcement learning, or clones one from recorded commands."""
