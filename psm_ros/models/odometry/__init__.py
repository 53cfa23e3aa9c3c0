"""Odometry: a body's twist from a live filter, and the pose that it adds up to."""
