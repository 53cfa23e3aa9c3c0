# How unlike its training data the robot has behaved in the last twenty steps or so.

std_msgs/Header header  # the end of the step, on the lead sensor's clock
float64 score           # normal behaviour passes this score in one step of 10^score
bool alarm              # the score has passed the threshold within the last two seconds
string channel          # the reading that adds most to the score
