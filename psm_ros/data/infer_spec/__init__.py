"""Completes a spec from recordings: which topics and fields to use, and at what period."""
