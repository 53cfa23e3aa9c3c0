"""The messages that the filter node publishes."""
