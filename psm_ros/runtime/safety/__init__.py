"""The rules that decide whether a robot may move. `pilot.py` holds them; start there."""
