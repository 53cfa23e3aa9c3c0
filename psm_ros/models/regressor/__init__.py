"""The sparse random-feature regression that the default head and the targets are built from."""
