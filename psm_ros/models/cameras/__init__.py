"""Turns camera frames into a few readings, and keeps them from drowning the other sensors."""
