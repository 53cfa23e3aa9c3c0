"""Discrete readings and commands, as the HMM and the PSRNNs take them."""
