"""Live steps through the Python API, with 20 observations and 4 actions."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from filterpy.kalman import KalmanFilter
from support.systems import motion

import psm_ros
from speeds.commands import psm
from speeds.table import Row

STEPS, ROUNDS, STREAMS = 2000, 10, 1024


def python(path: Path) -> Iterator[Row]:
    model, (observations, actions) = psm_ros.load(path), motion(STEPS + 10, 1)
    live, kalman = model.filter(), KalmanFilter(dim_x=15, dim_z=6)
    kalman.F, kalman.H = 0.9 * np.eye(15), np.random.default_rng(0).normal(size=(6, 15))
    encoder, decoder = torch.nn.GRU(24, 64), torch.nn.GRU(4, 64)
    head, hidden = torch.nn.Linear(64, 20), torch.zeros(1, 64)
    inputs = torch.tensor(np.hstack([observations, actions]), dtype=torch.float32)

    def update(t: int) -> None:
        live.update(actions[t], observations[t])

    def kalman_step(t: int) -> None:
        kalman.predict()
        kalman.update(observations[t, :6])

    def update_and_predict(t: int) -> None:
        update(t)
        live.predict(actions[t + 1 : t + 11])

    def gru_step(t: int) -> None:
        hidden.copy_(encoder(inputs[t : t + 1], hidden)[1])
        head(decoder(inputs[t + 1 : t + 11, 20:], hidden)[0]).numpy()

    with torch.inference_mode():
        step, peer, both, gru = _in_turns(
            [update, kalman_step, update_and_predict, gru_step], STEPS
        )
    yield Row("`live.update` (µs)", step[0], "filterpy, 15 states and 6 readings", peer[0])
    yield Row("`live.update`, p99 (µs)", step[1], "its median", step[0])
    yield Row("Update and ten-step prediction (µs)", both[0], "a GRU of 64 units", gru[0])

    many = model.filters(STREAMS)
    rows = np.arange(STREAMS)
    [streams] = _in_turns([lambda t: many.update(actions[rows + t], observations[rows + t])], 10)
    yield Row(f"{STREAMS} streams at once, each (µs)", streams[0] / STREAMS, "one", step[0])
    [slopes] = _in_turns([lambda t: live.jacobians(actions[t : t + 10])], 2)
    yield Row("`live.jacobians`, ten steps (ms)", slopes[0] / 1e3)
    yield from _exported(path, both[0])
    yield from _small_robot(kalman_step)


def _exported(path: Path, live_us: float) -> Iterator[Row]:
    yield Row("`psm export` (s)", psm("export", path, "-o", file := path.with_suffix(".onnx"))[0])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    inputs = {one.name: np.zeros(one.shape) for one in session.get_inputs()}
    [step] = _in_turns([lambda _: session.run(None, inputs)], 100)
    yield Row("Its graph under onnxruntime (µs)", step[0], "an update and a prediction", live_us)


def _small_robot(kalman_step: Callable[[int], None]) -> Iterator[Row]:
    """With 6 readings, as filterpy's filter has, and 2 commands."""
    observations, actions = motion(4000)
    observations, actions = observations[:, :6].copy(), actions[:, :2].copy()
    model = psm_ros.fit(observations, actions)
    live = model.filter()
    step, peer = _in_turns([lambda t: live.update(actions[t], observations[t]), kalman_step], STEPS)
    yield Row("`live.update`, 6 readings (µs)", step[0], "filterpy", peer[0])

    plans = actions[np.arange(1000)[:, None] + np.arange(50)]
    linear = torch.nn.Linear

    def network_with(activation: type) -> Callable[[int], None]:
        layers = linear(8, 64), activation(), linear(64, 64), activation(), linear(64, 6)
        network = torch.nn.Sequential(*layers)

        def roll_out(_: int) -> None:
            state = torch.zeros(len(plans), 6)
            for commands in torch.from_numpy(plans).float().unbind(1):
                state = state + network(torch.cat([state, commands], 1))

        return roll_out

    planner = psm_ros.Planner(model, live)
    cases = [lambda _: live.predict(plans).mean, lambda t: planner.act(observations[t], actions[t])]
    cases += map(network_with, (torch.nn.Tanh, torch.nn.ReLU))
    with torch.inference_mode():
        ours, planning, tanh, relu = _in_turns(cases, 4)[:, 0] / 1e3
    name = "1,000 plans of 50 steps, 6 readings (ms)"
    yield Row(name, ours, "two layers of 64, tanh", tanh)
    yield Row(name, ours, "the same with ReLU", relu)
    yield Row("A step of the planner on those (ms)", planning, "the period at 50 Hz", 20.0)


def _in_turns(cases: list[Callable[[int], Any]], steps: int) -> Any:
    """The median and the 99th percentile of each, in µs. All meet the same state of the machine."""
    times: list[list[int]] = [[] for _ in cases]
    for _ in range(ROUNDS):
        for case, found in zip(cases, times, strict=True):
            for t in range(steps):
                start = time.perf_counter_ns()
                case(t)
                found.append(time.perf_counter_ns() - start)
    return np.quantile(times, [0.5, 0.99], 1).T / 1e3
