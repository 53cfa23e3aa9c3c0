"""Other processes: workers, signals, and telling whether one is alive."""
