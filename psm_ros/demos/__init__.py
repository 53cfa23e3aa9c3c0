"""The demonstrations on the simulated arm and servo."""
