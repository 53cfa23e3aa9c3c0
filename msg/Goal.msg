# What the planner should make the readings do. A message with no values withdraws the goal.
# A goal that keeps the robot moving expires after half a second, unless it is sent again, is a
# path or has a duration. One that ends at rest, such as a position, lasts until it is replaced.

std_msgs/Header header   # row k is for header.stamp + (k + 1) * period_s; zero for "from now"
string[] names           # the readings: topic, slash, field
float64[] values         # one row for a setpoint, or row after row; the last row holds
float64 period_s         # between rows; 0 for the model's period
float64[] weights        # on each reading's squared error, in its own units; empty for all 1
float64 uncertainty 1.0  # the weight on a prediction's variance, against its squared error
float64[] command_min    # for each command; these can only narrow the node's own limits
float64[] command_max
float64 duration_s       # from its arrival, on the node's clock; 0 for the rule above
