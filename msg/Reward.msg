# What a simulator's last step earned.

std_msgs/Header header  # the end of the step, as on the readings
float64 reward
bool terminated         # the episode has ended, as by a fall
bool truncated          # the episode was cut off, as by a time limit
