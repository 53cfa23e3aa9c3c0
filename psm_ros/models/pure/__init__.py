"""A model as pure functions of one flat state, which torch can trace, compile and differentiate."""
