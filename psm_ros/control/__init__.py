"""Choosing commands: the RPSP policy, the planner, exploration and limits."""
