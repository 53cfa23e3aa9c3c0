"""Reads and writes bags and CSV logs, and knows nothing of what their messages mean."""
