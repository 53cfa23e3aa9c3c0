# A message that stops a robot.

string topic
string type
string[] fields  # empty while joints hold a setpoint that was never heard; nothing is sent then
float64[] values
float64 period_s
uint32 listeners  # that the policy node has found on the topic
