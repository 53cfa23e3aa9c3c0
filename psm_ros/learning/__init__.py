"""From episodes to model parameters, in torch."""
