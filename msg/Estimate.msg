# The targets: quantities that were measured in training, estimated now from the other sensors.

std_msgs/Header header  # the end of the step, on the lead sensor's clock
string[] names          # topic, slash, field
string[] units
float64[] mean
float64[] std           # the standard deviation of the error
