# Commands for the coming steps, one row for each period of the model. Nothing is sent to the robot.

std_msgs/Header header  # when the first row starts, on the lead sensor's clock; zero for "next step"
string[] names          # the columns, in any order; empty for the model's own order
float64[] actions       # row after row; empty withdraws the plan
