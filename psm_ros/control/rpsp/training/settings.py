"""The settings of a policy's training. The defaults are meant to be left alone."""

import math
from dataclasses import astuple, dataclass

from psm_ros.core.errors import InputError, check_whole, unknown

OPTIMISERS = ("ppo", "alternating", "vrpg", "model")


@dataclass(frozen=True)
class PolicySettings:
    optimiser: str = "ppo"
    recent: int = 3  # observations that the policy reads beside the belief
    prediction_weight: float = 1.0  # c in thesis 7.3.3; 0 is RPSP-NoReg
    fixed_filter: bool = False  # RPSP-Fix
    random_start: bool = False  # RPSP-Rnd
    state_size: int = 12

    def __post_init__(self) -> None:
        if self.optimiser not in OPTIMISERS:
            raise InputError(unknown("optimiser", self.optimiser, OPTIMISERS))
        check_whole("recent", self.recent, 0, 20)
        check_whole("state_size", self.state_size, 1, 64)
        if self.optimiser == "model" and astuple(self)[1:] != astuple(PolicySettings())[1:]:
            raise InputError(
                "the optimiser 'model' trains no network, so it takes none of its options"
            )
        if not 0 <= self.prediction_weight < math.inf:
            raise InputError(f"prediction_weight must be 0 or more, not {self.prediction_weight}")
