"""From messages and bags to frames."""
