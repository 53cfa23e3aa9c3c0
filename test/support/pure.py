"""Runs a pure step beside a live filter, on readings with gaps and glitches."""

import numpy as np

import psm_ros
from psm_ros.data.frames import episodes_of
from psm_ros.models.cameras.stream import Stream
from psm_ros.workflows.survey import read_for
from support import bags, images


def spoiled(observations, seed=0):
    """With single gaps, a long one, glitches, infinity, and a jump that lasts."""
    random = np.random.default_rng(seed)
    found = observations.copy()
    size = np.nanstd(found, 0)
    found += 60 * size * (random.random(found.shape) < 0.005)
    found[random.random(found.shape) < 0.02] = np.nan
    middle = len(found) // 2
    found[middle : middle + 25] = np.nan
    found[middle + 40, 0] = np.inf
    found[-20:-14, -1] += 40 * size[-1]
    return found


def camera_run(path, folder, steps=70):
    """The model, and for each step its action, its observation and its images."""
    model = psm_ros.load(path)
    rows = images.with_cameras(bags.rover(steps + 15, 3, ahead_s=0.8), 1, 1)
    [recording] = read_for(model.spec, [bags.write(folder / "run", rows)])
    [episode] = episodes_of(recording, model.spec)
    observations = episode.observations.copy()
    observations[30:34, model.spec.plain_columns] = np.nan
    observations[45, model.spec.plain_columns[0]] += 100
    frames = []
    for topic, columns in model.spec.cameras.items():
        pictures = list(episode.pictures[topic])
        last = pictures[-1]
        pictures = [picture or last for picture in pictures]
        pictures[50:54] = [type(last)(0 * last.pixels, last.is_depth, last.aspect)] * 4
        for step, picture in enumerate(pictures):  # by a new stream, which takes none for frozen
            observations[step, columns] = Stream(topic, model.cameras[topic]).read([picture])[0]
        frames.append([p.planes()[0] if p.is_depth else p.pixels for p in pictures])
    return model, episode.actions, observations, list(zip(*frames, strict=True))


def errors_beside_live(model, step, actions, observations, frames=None):
    """The largest error of each output of `step`, in its channel's spread."""
    live = model.filter()
    state = np.zeros(len(live.state))
    spreads = [model.weights.units.scale + 1e-9] * 2 + [model.weights.estimator.scale] * 2
    worst = 0
    for now in range(len(actions) - model.horizon):
        plan = actions[now + 1 : now + 1 + model.horizon]
        given = observations[now].copy()
        for columns in model.columns.cameras.values():
            given[columns] = 0
        state, *found = step(state, actions[now], given, plan, *(frames[now] if frames else ()))
        live.update(actions[now], observations[now])
        wanted = [*live.predict(plan), *(live.estimate() if model.target_names else ())]
        # A position that was never read has a deviation so large that float64 rounds it by more.
        each = zip(found, wanted, spreads, strict=False)
        errors = [(abs(a - b) / (size + 1e-9 * abs(b))).max() for a, b, size in each]
        assert len(found) == len(wanted) and np.isfinite(state).all()
        worst = np.maximum(worst, errors)
    return worst
