"""Trains one peer for five minutes of CPU: `policy_peers.py PEER TASK SEED OUT.json`.

Both run on eight environments with normalised readings and rewards. They keep Stable-Baselines3's
defaults but for larger minibatches, which learn faster by the clock, and the swimmer's discount.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from psm_ros.sim.tasks import make_task

SECONDS, STACK = 300, 4


class ErrorScale(BaseCallback):
    def __init__(self) -> None:
        super().__init__()
        self.episodes: list[tuple[float, int, float]] = []  # seconds, steps and return
        self._start = time.process_time()

    def _on_step(self) -> bool:
        seconds = time.process_time() - self._start
        ended = (info["episode"]["r"] for info in self.locals["infos"] if "episode" in info)
        self.episodes += [(seconds, self.num_timesteps, float(total)) for total in ended]
        return seconds < SECONDS


def main(peer: str, task: str, seed: str, output: str) -> None:
    torch.set_num_threads(1)
    gamma = 0.999 if task == "swimmer" else 0.99
    tasks = VecNormalize(make_vec_env(partial(make_task, task), 8, int(seed)), gamma=gamma)
    options = {"n_steps": 256, "batch_size": 256, "gamma": gamma, "seed": int(seed)}
    if peer == "recurrent":
        small = {"lstm_hidden_size": 64}
        model = RecurrentPPO("MlpLstmPolicy", tasks, policy_kwargs=small, **options)
    else:
        model = PPO("MlpPolicy", VecFrameStack(tasks, STACK), **options)
    model.learn(10**9, watch := ErrorScale())
    Path(output).write_text(json.dumps(watch.episodes))


if __name__ == "__main__":
    main(*sys.argv[1:])
