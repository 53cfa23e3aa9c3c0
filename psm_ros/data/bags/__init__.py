"""Reads and writes bags, and knows nothing of what their messages mean."""
