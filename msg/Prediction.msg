# The readings expected in the coming steps, in the sensors' own units.

std_msgs/Header header  # the end of the last step that the filter has seen
float64 period_s        # row k is for header.stamp + (k + 1) * period_s
uint32 steps            # the number of rows

string[] names          # one for each column: topic, slash, field
string[] units
float64[] mean          # row after row: mean[k * len(names) + i]
float64[] std           # the standard deviation of the error, laid out like mean

string[] action_names
float64[] actions       # the commands assumed, a row for each step
