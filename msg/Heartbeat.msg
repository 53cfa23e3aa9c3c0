# From the policy node, fifty times a second. If these stop while it is armed, its guard sends `safe`.

bool armed
string reason  # why it is not armed
SafeCommand[] safe
