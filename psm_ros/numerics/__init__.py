"""Array operations, random features, projections and ridge regression."""
