"""The default head: a linear path, corrected by an ensemble that reads the belief."""
