"""The goals of a policy node: what they ask for, how long they last, and how they end."""
