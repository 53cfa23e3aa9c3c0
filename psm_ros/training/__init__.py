"""What the fit of every kind shares: splits, two-stage regression and refinement, in torch."""
