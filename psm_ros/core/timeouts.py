"""What the policy node and its guard must agree on."""

HEARTBEAT_S = 0.02
FROZEN_S = 0.07  # without a heartbeat, after which the guard steps in
REPEATS = 3  # of the safe command, lest a best-effort driver miss it
