"""Judges a running filter by its own errors: glitches, intervals and surprise."""
