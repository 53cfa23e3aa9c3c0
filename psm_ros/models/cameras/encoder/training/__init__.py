"""Trains the encoder. Nothing here is needed to run one."""
