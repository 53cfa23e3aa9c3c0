"""The time of one live step with 20 observations and 4 actions, beside filterpy and a GRU."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from filterpy.kalman import KalmanFilter
from harness import header, row
from scipy.signal import lfilter

import psm_ros

OBSERVATIONS, ACTIONS, STEPS, ROUNDS = 20, 4, 2000, 10


def main() -> None:
    random = np.random.default_rng(0)
    actions = random.normal(size=(2 * STEPS + 10, ACTIONS))
    driven = lfilter(
        [0.3], [1, -1.4, 0.6], actions @ random.normal(size=(ACTIONS, OBSERVATIONS)), 0
    )
    observations = random.normal(np.tanh(driven / 3), 0.02)
    live = psm_ros.fit(observations[-STEPS:], actions[-STEPS:]).filter()

    kalman = KalmanFilter(dim_x=15, dim_z=6)
    kalman.F, kalman.H = 0.9 * np.eye(15), random.normal(size=(6, 15))
    encoder, decoder = torch.nn.GRU(OBSERVATIONS + ACTIONS, 64), torch.nn.GRU(ACTIONS, 64)
    head, hidden = torch.nn.Linear(64, OBSERVATIONS), torch.zeros(1, 64)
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
        head(decoder(inputs[t + 1 : t + 11, OBSERVATIONS:], hidden)[0]).numpy()

    cases: dict[str, Callable[[int], Any]] = {
        "`live.update`": update,
        "filterpy, 15 states and 6 measurements: predict and update": kalman_step,
        "`live.update` and a ten-step `live.predict`": update_and_predict,
        "torch GRU of 64 units: an encoder step and ten decoder steps": gru_step,
    }
    times: dict[str, list[int]] = {name: [] for name in cases}
    with torch.inference_mode():
        for _ in range(ROUNDS):  # in turns, so that all meet the same machine
            for name, case in cases.items():
                for t in range(STEPS):
                    start = time.perf_counter_ns()
                    case(t)
                    times[name].append(time.perf_counter_ns() - start)
    header("Step", "Median (µs)", "99th percentile (µs)")
    for name, found in times.items():
        row(name, *np.quantile(found, [0.5, 0.99]) / 1e3)


if __name__ == "__main__":
    main()
