"""Linear and softmax heads, which any filter can use."""
