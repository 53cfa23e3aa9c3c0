# From the policy node, fifty times a second. If it fails while armed, its guard sends `safe`.

bool armed
string reason  # why it is not armed
SafeCommand[] safe

string node    # its process: the machine, the process number and the start time
string guard   # that of the guard which it has chosen, if any
float64 age_s  # since it was first active; of two nodes with one name, the younger ends
