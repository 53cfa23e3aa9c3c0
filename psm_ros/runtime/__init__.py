"""The live state of a running filter, free of ROS."""
