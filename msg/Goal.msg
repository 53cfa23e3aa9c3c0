# What the planner should achieve: values, a pose, a path, or costs alone. With none of them, the
# message withdraws the goal.
# A goal that keeps the robot moving expires after half a second, unless it is sent again, has
# several rows or has a duration. One on positions lasts until it is replaced. A pose or a path
# lasts until it is reached, or until its time-out.

std_msgs/Header header   # row k is for header.stamp + (k + 1) * period_s; zero for "from now"
string[] names           # readings or targets: topic, slash, field
float64[] values         # one row for a setpoint, or row after row; the last row holds
float64 period_s         # between rows; 0 for the model's period
float64[] weights        # on each value's squared error, in its own units; empty for all 1
float64 uncertainty 1.0  # the weight on a prediction's variance, against its squared error
float64[] command_min    # for each command; these can only narrow the node's own limits
float64[] command_max
float64 duration_s       # from its arrival, on the node's clock; 0 for the rule above

float64[] pose           # x, y and perhaps yaw, in header.frame_id; no frame is the odometry's
nav_msgs/Path path       # its stamps are not read, and of its orientations only the last
float64 speed            # along the path, in m/s; 0 for 70% of the fastest in the recordings
float64[] tolerances     # of each name, or in metres and radians; empty for the defaults
string[] limits          # as /odom/linear.x=-0.1..0.3; these too can only narrow the node's
string[] costs           # as effort=0.1: built in, or among the node's goal_costs
