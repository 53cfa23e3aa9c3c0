"""The ROS side of sending commands, for the policy, guard and learner nodes."""
