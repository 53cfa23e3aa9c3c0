"""The filters and heads of the kinds other than the default. See docs/family.md."""
