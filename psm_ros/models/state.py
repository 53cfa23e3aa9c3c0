"""The state of a running filter: its belief, and all else that it remembers between steps."""

from typing import NamedTuple

from psm_ros.numerics.ops import Array


class State(NamedTuple):
    """Everything known before a step. Windows are standardised, newest step first."""

    belief: Array
    targets: Array  # their standardised estimates
    attitude: Array  # see `targets/strapdown.py`
    past_observations: Array  # (window·d_o,)
    past_actions: Array  # (window·d_a,)
    unscreened: Array  # the newest part of the window as it came, (glitch_steps·d_o,)
    previous: Array  # the last observation as it came, NaN included
    level: Array  # the last observation, or its estimate where it was not used
    age: Array  # steps since each channel had a usable reading
    held_back: Array  # readings in a row that were taken for glitches
    averages: Array  # of the one-step errors: see `monitor/errors.py`
    record: Array  # of the head's parts, if it keeps one: see `heads/blend/step.py`
    jolts: Array  # steps in a row in which each channel was jolted
    steps: Array  # since the start, (1,)
