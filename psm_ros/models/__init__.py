"""State recursions. Nothing here imports torch until a GPU is asked for."""
