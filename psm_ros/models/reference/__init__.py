"""What a model keeps of its training data, so that it can be judged without that data."""
