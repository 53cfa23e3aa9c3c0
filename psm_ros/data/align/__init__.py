"""Turns stamped samples from many topics into evenly spaced frames."""
