"""Each part of the default model, and the error without it, as a multiple of the error with it.

No test data is used: the simulation has a seed of its own, and real training sets are split.

Usage: python benchmarks/ablation.py [SET...]
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from unittest.mock import patch

from harness import Episodes, error, fit, header, reference, row
from memory_systems import square_waves, state_sets
from torch import Tensor

from psm_ros import Model, Settings
from psm_ros.core import tree
from psm_ros.models.filters.rff_psr import fit as default_fit
from psm_ros.models.filters.rff_psr.parameters import Moves
from psm_ros.models.heads.blend.fit import fit_blend
from psm_ros.models.heads.blend.step import BELIEF, EXPERTS, HOLD, LINEAR, NARX
from psm_ros.training.timeline import to_numpy

SEED = 7
LEFT_OUT = {"Belief": BELIEF, "NARX map": NARX, "Linear path": LINEAR, "Last value": HOLD}


def no_penalty(moves: Moves, sparsity: float) -> Tensor:
    return 0 * moves.tensors[0].sum()


def without_products(moves: Moves, tensors: list[Tensor], whole=Moves.filter_at):
    return whole(moves, [*tensors[:2], 0 * tensors[2], *tensors[3:]])


# Each is what to change in the package `rff_psr`, and the settings.
REFITTED = {
    "Two-stage start": ({}, Settings(start="random")),
    "Slow states": ({"start.SLOW_STEPS": (1.0,), "parameters.SLOW_STEPS": (1.0,)}, Settings()),
    "Products": ({"parameters.Moves.filter_at": without_products}, Settings()),
    "Drift": ({"start.DRIFT_GAIN": 0.0}, Settings()),
    "Multi-step loss": ({"gradient.ORIGINS": 0}, Settings()),
    "Priors": ({"parameters.Moves.penalty": no_penalty, "gradient.STATE_PENALTY": 0}, Settings()),
    "Refinement": ({}, Settings(refinement_steps=0)),
}

type Score = Callable[[Model], float]


def sets() -> Iterator[tuple[str, Episodes, Score]]:
    systems = {"terrain": state_sets.SYSTEMS["terrain"]}
    for name, _, train, test in state_sets.state_sets(SEED, systems):
        yield name, [train[:2]], partial(against_the_truth, train=train, test=test)
    split = {"square waves": square_waves("flexible", SEED)}
    real = reference("real_sets")
    for name, train, _ in (*real.array_sets(), *real.robot_sets()):
        if name == "emps-100hz":
            [episode] = train
            cut = 3 * len(episode[0]) // 4
            split[name] = [tuple(x[:cut] for x in episode)], [tuple(x[cut:] for x in episode)]
        elif name == "servo":
            split[name] = train[::2], train[1::2]
            # Every third run lifts the pendulum, and then switches the motor off.
            split["motor off"] = train[1::3] + train[2::3], train[::3]
    for name, (train, test) in split.items():
        yield name, train, partial(error, train=train, test=test)


def against_the_truth(model: Model, train, test) -> float:
    return state_sets.score(state_sets.streamed(model, test), train, test)


def without_each(train: Episodes, score: Score) -> dict[str, float]:
    with patch.object(default_fit, "fit_blend", wraps=fit_blend) as blending:
        model = fit(train)

    def with_head(**arrays) -> float:
        head = model.weights.head._replace(**arrays)
        return score(replace(model, weights=model.weights._replace(head=head)))

    errors = {}
    for name, expert in LEFT_OUT.items():
        others = [other for other in range(EXPERTS) if other != expert]
        head = tree.apply(to_numpy, fit_blend(*blending.call_args.args[:-1], others))
        errors[name] = with_head(shares=head.shares)
    errors["Record"] = with_head(record_rate=0 * head.record_rate)
    for name, (changes, settings) in REFITTED.items():
        with ExitStack() as stack:
            for target, value in changes.items():
                stack.enter_context(patch(f"{default_fit.__package__}.{target}", value))
            errors[name] = score(fit(train, settings=settings))
    whole = score(model)
    return {name: found / whole for name, found in errors.items()}


def main() -> None:
    chosen = (found for found in sets() if found[0] in (sys.argv[1:] or found[:1]))
    columns = {name: without_each(train, score) for name, train, score in chosen}
    header("Without", *columns)
    for part in next(iter(columns.values())):
        row(part, *(column[part] for column in columns.values()))


if __name__ == "__main__":
    main()
