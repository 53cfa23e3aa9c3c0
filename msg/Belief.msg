# The filter's predictive state after one step.

std_msgs/Header header  # the end of the step, on the lead sensor's clock
uint64 step             # steps since the last reset, counting this one
float64[] state
