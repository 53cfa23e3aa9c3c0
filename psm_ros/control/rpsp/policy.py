"""A trained policy, its file, and a running copy of it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.rpsp.minds import Minds, from_unit, to_unit
from psm_ros.control.rpsp.network import Network
from psm_ros.core import tree
from psm_ros.core.episode import Floats, as_vector
from psm_ros.core.errors import InputError
from psm_ros.core.files.model_file import (
    IMPLIED_LAYOUT,
    POLICY,
    POLICY_FILE,
    read_model_file,
    write_model_file,
)
from psm_ros.core.files.outputs import check_replaceable
from psm_ros.core.shapes import Shapes, Sizes, require_constants
from psm_ros.core.spec import Spec
from psm_ros.models.cameras.step import (
    FRAME_SIZES,
    Projection,
    check_cameras,
    projection_arrays,
    stored_projections,
)
from psm_ros.models.coverage.ranges import Coverage
from psm_ros.models.monitor.surprise import ALARM, LARGEST, Surprise

MARGIN = 3.0  # times the worst squared error in training raises the alarm


class LivePolicy:
    """Made by `Policy.filter`. Not safe to share between threads."""

    def __init__(self, network: Network) -> None:
        self._network, self._minds = network, Minds(network, 1)
        self._rest = self._action = to_unit(network, 0 * network.low)

    @property
    def belief(self) -> Floats:
        return self._minds.state.features[0, : len(self._network.filter.initial)].astype(float)

    @property
    def surprise(self) -> Surprise:
        """Cruder than a model's: it only compares the recent error with the worst in training."""
        errors = self._minds.state.errors[0]
        score = ALARM * errors.mean() / (MARGIN * self._network.worst[0] + 1e-12)
        return Surprise(min(float(score), LARGEST), int(errors.argmax()) % (len(errors) // 2))

    def reset(self) -> None:
        self._minds.state.fresh[:], self._action = True, self._rest

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        """Take the action that was applied, and the observation after it. The first needs none."""
        network = self._network
        if action is not None:
            given = to_unit(network, as_vector(action, len(network.low), "action"))
            self._action = np.where(np.isnan(given), self._action, given)
        self._minds.update(
            self._action, as_vector(observation, len(network.relative), "observation")
        )

    def act(self) -> Floats:
        """The most likely action, within the range of training."""
        if self._minds.state.fresh[0]:
            raise InputError(
                "the policy has seen nothing yet: call update(None, observation) first"
            )
        return from_unit(self._network, self._minds.state.action[0])


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    network: Network
    spec: Spec | None = None  # None if it knows no topics
    cameras: dict[str, Projection] = field(default_factory=dict)
    coverage: Coverage | None = None  # of the recordings, for a policy that was cloned from some

    @property
    def action_range(self) -> tuple[Floats, Floats]:
        return self.network.low, self.network.high

    def require_spec(self) -> Spec:
        if self.spec is None:
            raise InputError("this policy names no topics; train it on a preset, bags or topics")
        return self.spec

    def filter(self, device: str = "cpu") -> LivePolicy:
        if device not in ("cpu", "auto"):
            raise InputError(f"a policy runs on the cpu, not on '{device}'")
        return LivePolicy(self.network)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. It replaces a policy, whole or not at all, and nothing else."""
        check_replaceable(Path(path), POLICY_FILE)
        arrays = tree.leaves(self.network) | projection_arrays(self.cameras)
        if self.coverage:
            arrays |= tree.leaves(self.coverage, "coverage.")
        description = {
            "kind": POLICY,
            "spec": self.spec and self.spec.model_dump(),
            "layout": _checked_layout(self, FRAME_SIZES),
        }
        write_model_file(Path(path), arrays, description)


def _checked_layout(policy: Policy, stated: Sizes) -> Sizes:
    """Every size of the policy, once each array is known to agree with them and with `stated`."""
    require_constants(stated, FRAME_SIZES)
    sizes = dict(stated)
    policy.network.check_shapes(Shapes(policy.network, sizes))
    if policy.coverage:
        Shapes(policy, sizes).check("coverage")
    check_cameras(policy.cameras, policy.spec, sizes)
    return sizes


def load_policy(path: str | os.PathLike[str]) -> Policy:
    arrays, description = read_model_file(Path(path))
    if description.get("kind") != POLICY:
        raise InputError(f"{path} is not a policy; make one with 'psm train-policy'")
    try:
        spec = description["spec"] and Spec.model_validate(description["spec"])
        recorded = "coverage.learned" in arrays
        coverage = tree.build(Coverage, arrays, "coverage.") if recorded else None
        network = tree.build(Network, arrays)
        policy = Policy(network, spec, stored_projections(arrays, spec), coverage)
        _checked_layout(policy, description.get("layout", IMPLIED_LAYOUT))
    except InputError as error:
        raise InputError(f"cannot open policy file {path}: {error}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"policy file {path} is not one this psm_ros knows: {error!r}") from error
    return policy
