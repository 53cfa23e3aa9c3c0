"""What the recordings showed of a robot, which limits how it is driven by default."""
