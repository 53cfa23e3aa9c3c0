"""The parts of `odometry.py`."""
