"""Files that we write: where they may go, writing them whole, and the model file's container."""
