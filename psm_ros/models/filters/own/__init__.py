"""A filter class that the user wrote. See docs/family.md."""
