# A message that stops a robot.

string topic
string type
string[] fields
float64[] values  # empty while they are not known
float64 period_s
