# A guard's answer to each heartbeat. Processes are named as in Heartbeat.

string guard
string follows  # the policy node that it stands in for; empty while it is free
string cause    # why it has sent the safe command, until that node has disarmed
bool ready      # it has found as many listeners as that node has
