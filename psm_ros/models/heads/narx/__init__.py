"""A nonlinear autoregression with inputs (NARX): a one-step map on the last few steps."""
