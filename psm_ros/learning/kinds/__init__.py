"""A module for each kind, with its `fit`. See docs/family.md."""
