"""The learner node: trains or improves a policy against a simulator's topics, and exits."""

import time
from pathlib import Path

from rclpy.node import Node

from psm_ros.control.policy import Policy
from psm_ros.control.rpsp.policy import RpspPolicy
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core.errors import InputError
from psm_ros.core.files.model_file import POLICY_FILE
from psm_ros.core.files.outputs import choose_output
from psm_ros.nodes.driving.policy_settings import EACH, load_source
from psm_ros.nodes.driving.topic_task import TopicTask
from psm_ros.nodes.ros.parameters import declare, declare_path, numbers, refuse_misspelt
from psm_ros.runtime.safety.setup import Options, command_range
from psm_ros.runtime.tracking.unfitted import Unfitted
from psm_ros.workflows.train_policy import MODEL_STEPS, TrainingRun, train_policy

LOG_S = 5.0
STEPS = 100_000


class LearnerNode(Node):
    def __init__(self) -> None:
        super().__init__("psm_learner")
        path = declare(self, "policy", "", "A policy to improve.")
        declare(self, "spec", "", "Without a policy, the spec of the simulator's topics.")
        given = declare_path(self, "output", "The file to write; by default a new policy.psm.")
        steps = declare(
            self, "steps", 0, "Of the simulator, in all; 0 for what suits the optimiser."
        )
        episode_steps = declare(self, "episode_steps", 1000, "The most before a reset.")
        seed = declare(self, "seed", 0, "Of the network and its actions.")
        optimiser = declare(self, "optimiser", "ppo", "As for psm train-policy.")
        for name in ("command_min", "command_max"):
            declare(self, name, (), f"Needed without a policy. {EACH}")
        refuse_misspelt(self)
        origin = Path(path).expanduser() if path else None
        output = choose_output(given, "policy.psm", POLICY_FILE, [origin])
        source = load_source(self, path)
        if not isinstance(source, Policy | Unfitted):
            raise InputError(f"{path} is a model, not a policy")
        spec = source.require_spec()
        start = source if isinstance(source, RpspPolicy) else None
        if path and (optimiser == "model" or not start):
            raise InputError(
                "only an RPSP policy can be improved, and not by the optimiser 'model'"
            )
        stated = Options(numbers(self, "command_min"), numbers(self, "command_max"))
        limits = command_range(source, stated, len(spec.action_names))
        task = TopicTask(self, Unfitted(spec, source.cameras), limits, episode_steps)
        self._logged_s = 0.0
        name = f"topics, from {path or 'nothing'}"
        steps = steps or (MODEL_STEPS if optimiser == "model" else STEPS)
        run = TrainingRun(name, steps, seed, PolicySettings(optimiser), spec, start)
        outcome = train_policy([task], run, output, self._log)
        text = f"Wrote {outcome.path}. Its mean return is {outcome.mean_return:.4g}."
        self.get_logger().info(text)
        raise SystemExit(0)

    def _log(self, done: float, text: str) -> None:
        if time.monotonic() > self._logged_s + LOG_S:
            self._logged_s = time.monotonic()
            self.get_logger().info(f"{done:.0%}: {text}")
