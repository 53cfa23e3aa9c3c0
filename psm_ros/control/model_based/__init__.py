"""Learning a task from few trials, by planning on a model that is fitted to them."""
