"""`psm_ros.fit`: from arrays to a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Episode, Recordings, as_episodes
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.learning.calibration import error_std
from psm_ros.learning.linear_path import fit_arx
from psm_ros.learning.random_features import Draws
from psm_ros.learning.refinement import predict_head
from psm_ros.learning.rff_psr import fit_rff_psr
from psm_ros.learning.scan import all_beliefs
from psm_ros.learning.settings import Job, Progress, Settings, check_whole
from psm_ros.learning.thesis import fit_thesis
from psm_ros.learning.timeline import Timeline, spread_validation
from psm_ros.learning.units import standardise
from psm_ros.models.linear import WINDOW
from psm_ros.models.model import Baseline, Model
from psm_ros.models.recursion import Weights

FITTERS = {"rff-psr": fit_rff_psr, "rff-psr-thesis": fit_thesis}
LEAST_ORIGINS = 20


def fit(
    observations: Recordings,
    actions: Recordings | None = None,
    kind: str = "rff-psr",
    horizon: int = 10,
    seed: int = 0,
    *,
    quick: bool = False,
    unbounded: Sequence[int] = (),
    device: str = "cpu",
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> Model:
    """Learn a model from one (steps, channels) array of each, or from lists of them.

    Action t is in force during step t, and observation t is measured at its end. NaN marks a
    missing value. `unbounded` lists the observation columns of which only changes matter, such as
    a wheel's angle. `quick` stops at the closed form. The arrays are left as they are.
    """
    job = Job(kind, horizon, seed, quick, device, settings or Settings())
    return fit_episodes(as_episodes(observations, actions), job, progress, unbounded=unbounded)


def fit_episodes(
    episodes: list[Episode],
    job: Job,
    progress: Progress | None = None,
    spec: Spec | None = None,
    unbounded: Sequence[int] = (),
) -> Model:
    """With a spec, the model also carries the baseline that `psm eval` compares it with."""
    device = torch_device(job.device)
    for column in unbounded:
        check_whole("an unbounded column", column, 0, episodes[0].observations.shape[1] - 1)
    episodes = _long_enough(episodes, job.horizon)
    units, signals = standardise(episodes, spec.unbounded_columns if spec else unbounded)
    timeline = Timeline(signals, spread_validation(signals, job.horizon), job.horizon, device)
    if len(timeline.origins()) < LEAST_ORIGINS or not len(timeline.validation):
        raise _too_little(episodes, job.horizon)

    settings = replace(job.settings, refinement_steps=0) if job.quick else job.settings
    with _one_thread():
        draws = Draws(int(job.seed), device)
        validated, fitted = FITTERS[job.kind](timeline, settings, draws, progress or (lambda *_: None))
        origins = timeline.validation
        beliefs = all_beliefs(validated.filter, timeline, origins)[origins]
        residuals = timeline.residuals(predict_head(validated.head, timeline, beliefs, origins), origins)
        linear = tree.apply(_to_numpy, fit_arx(timeline)) if spec else None
    known = timeline.future(origins)[2].reshape(residuals.shape)
    std = error_std(_to_numpy(residuals), _to_numpy(known), units)
    weights = Weights(units, *tree.apply(_to_numpy, fitted), std)
    spread = np.nanstd(np.concatenate([episode.observations for episode in episodes]), 0)
    return Model(job.kind, weights, spec, linear and Baseline(linear, spread * (units.gain > 0)))


def _long_enough(episodes: list[Episode], horizon: int) -> list[Episode]:
    usable = [episode for episode in episodes if episode.steps >= WINDOW + horizon]
    if sum(episode.steps - WINDOW for episode in usable) < 8 * horizon:
        raise _too_little(episodes, horizon)
    return usable


def _too_little(episodes: list[Episode], horizon: int) -> InputError:
    steps = [episode.steps for episode in episodes]
    return InputError(
        f"too little data: {sum(steps)} steps, of which at most {max(steps, default=0)} in a row. "
        f"A horizon of {horizon} needs about {WINDOW + max(8 * horizon, 40)} in a row, or more in "
        f"recordings of at least {WINDOW + horizon} steps each"
    )


def _to_numpy(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums then come out the same on any number of cores, and a busy machine does not stall."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad(), threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)
