"""The ROS side of a tracker: the topics that it reads, and those that the filter publishes."""
