"""The ROS plumbing that the nodes share."""
