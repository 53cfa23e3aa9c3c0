# The spec of the rover in rover.sdf.
observations:
  - topic: /odom
    fields: [linear.x, angular.z]
  - topic: /imu
    fields: [angular_velocity.z, linear_acceleration.x]
  - topic: /joint_states
    fields: [velocity.left_wheel_joint, velocity.right_wheel_joint]
actions:
  - topic: /cmd_vel
    type: geometry_msgs/msg/Twist
    fields: [linear.x, angular.z]
    timeout_s: null  # Gazebo's drive holds the last command for ever
