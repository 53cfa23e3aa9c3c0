"""What the sorts of policy have in common, and how a file tells them apart."""

import os
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.files.model_file import POLICY, POLICY_FILE
from psm_ros.core.spec import Spec
from psm_ros.core.spec_file import SpecLike, as_spec
from psm_ros.models.learned import Learned, Leaves, load_as

NOTHING_SEEN = "the policy has seen nothing yet: call update(None, observation) first"


class Actor(Protocol):
    """A running policy."""

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None: ...

    def act(self) -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Policy(Learned):
    """Chooses a robot's commands from its readings. `psm_ros.load_policy` opens one."""

    FILE_TYPE = POLICY_FILE
    NO_SPEC = "this policy names no topics; give it a spec"
    NOT_ONE = "is not a policy; make one with 'psm train-policy'"

    kind: str = POLICY

    @property
    @abstractmethod
    def fastest(self) -> Floats:
        """The largest change of each action in one step."""

    @abstractmethod
    def filter(self, device: str = "cpu") -> Any:
        """An `Actor` in its initial state."""

    def with_spec(self, spec: SpecLike) -> Self:
        """The same policy on other topics. Their fields are its readings and commands, in order."""
        if self.cameras:
            raise InputError("a policy with cameras keeps its topics; remap them instead")
        period_s = self.spec.period_s if self.spec else None
        return replace(self, spec=spec_for(spec, self.sizes, period_s), names=None)

    @classmethod
    def from_file(cls, leaves: Leaves, description: Leaves, own: type | None, **shared: Any) -> Any:
        from psm_ros.control.model_based.policy import PlanningPolicy
        from psm_ros.control.rpsp.policy import RpspPolicy

        sort = PlanningPolicy if "model" in description else RpspPolicy
        return sort.from_file(leaves, description, own, **shared)


def spec_for(given: SpecLike, sizes: tuple[int, ...], period_s: float | None) -> Spec:
    """A whole spec for a policy with these numbers of readings and commands."""
    from psm_ros.data.infer_spec.arrays import complete_for_arrays

    typed = as_spec(given)
    spec = complete_for_arrays(
        typed.model_copy(update={"period_s": typed.period_s or period_s, "targets": []})
    )
    found = len(spec.observation_names), len(spec.action_names)
    if period_s and abs(spec.period_s / period_s - 1) > 0.01:
        raise InputError(
            f"the spec's period is {spec.period_s:g} s, and the policy's {period_s:g} s"
        )
    if found != sizes[:2]:
        raise InputError(
            f"the spec has {found[0]} readings and {found[1]} commands, and the policy "
            f"{sizes[0]} and {sizes[1]}; list each topic's fields"
        )
    return spec


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Open a policy file."""
    return load_as(path, Policy)  # type: ignore[type-abstract]
