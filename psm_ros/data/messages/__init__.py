"""Takes the numbers out of ROS messages, whether rclpy or rosbags made them."""
