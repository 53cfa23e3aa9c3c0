"""The sections of `family.py`."""
