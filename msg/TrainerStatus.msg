# What the trainer is doing. It comes four times a second.

std_msgs/Header header
bool recording
string episode      # the bag being written, or else the last one
uint32 episodes     # bags in the folder, counting that one
string[] topics
uint64[] recorded   # for each topic, messages in that bag
uint64[] lost       # for each topic, messages that were published meanwhile and never arrived
bool[] lost_known   # false where the middleware cannot tell; `lost` means nothing then

bool fitting
string stage
float64 progress    # of the stage, from 0 to 1
uint32 fits         # that have ended since the start, whatever came of them
string model        # the best so far; empty while there is none

string message      # the last event, in words
