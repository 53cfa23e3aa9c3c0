"""The trainer node: records episodes, fits them, and hands better models to the filter."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError
from psm_ros.core.files.model_file import read_model_spec
from psm_ros.core.spec import Spec
from psm_ros.core.spec_file import read_spec
from psm_ros.msg import TrainerStatus
from psm_ros.nodes.fit_process import FitProcess
from psm_ros.nodes.ros.interfaces import declare, refuse_misspelt, serve, stamped, steady_timer
from psm_ros.nodes.ros.taps import Tap
from psm_ros.runtime.recording.recorder import Recorder
from psm_ros.runtime.recording.training_folder import TrainingFolder
from psm_ros.runtime.tracking.pace import Pace
from psm_ros.srv import Load

TICK_S = 0.25  # between flushes, so the most that a kill can lose


class TrainerNode(Node):
    def __init__(self) -> None:
        super().__init__("psm_trainer")
        spec = declare(self, "spec", "", "The spec file; by default the model's own spec.")
        model = declare(self, "model", "", "The model to beat; by default the folder's latest.")
        folder = declare(self, "folder", "psm_training", "Where episodes and models go.")
        self._quick = declare(self, "quick", False, "Stop each fit at the closed form.")
        refuse_misspelt(self)
        self._spec, self._model = (str(Path(p).expanduser()) if p else "" for p in (spec, model))
        specs = [read_spec(Path(self._spec))] if spec else []
        self._folder = TrainingFolder(Path(folder))
        self._keep_latest = bool(model) and Path(self._model).resolve() == self._folder.latest
        if not model and self._folder.latest.exists():
            self._model = str(self._folder.latest)
        specs += [read_model_spec(Path(self._model))] if self._model else []
        if not specs:
            raise InputError("the trainer needs the parameter 'spec' or 'model' to name its topics")

        self.pace = Pace()
        self._message, self._fits = "", 0
        self._fit: FitProcess | None = None
        self._loading: Any = None
        commands = {command.topic for spec in specs for command in spec.actions}
        self._recorder = Recorder(self._folder, commands, partial(self._say, alarming=True))
        self._taps = {
            topic: Tap(self, self.pace, topic, self._recorder.write) for topic in _topics(specs)
        }
        self._status = self.create_publisher(TrainerStatus, "~/status", 10)
        self._filter = self.create_client(Load, "psm_filter/load")
        for action in (self.start, self.stop, self.discard, self.fit):
            self.create_service(Trigger, f"~/{action.__name__}", partial(self._serve, action))
        steady_timer(self, TICK_S, self._tick)
        names = ", ".join(tap.name for tap in self._taps.values())
        self._say(f"Ready to record {names} in {self._folder.path}.")

    def start(self) -> str:
        path = self._recorder.start()
        for tap in self._taps.values():
            tap.connect()
            tap.losses.count = 0
        waiting = [f"{tap.name} {tap.problem}." for tap in self._taps.values() if tap.problem]
        return " ".join([f"Recording {path}.", *waiting])

    def stop(self) -> str:
        bag, taps = self._recorder.stop(), self._taps
        lost = f"{sum(tap.losses.count or 0 for tap in taps.values())} lost"
        if unknown := [tap.name for tap in taps.values() if tap.losses.count is None]:
            elsewhere = f", and {lost} on the others" * (len(unknown) < len(taps))
            lost = f"with unknown losses on {', '.join(unknown)}{elsewhere}"
        silent = [f"Nothing came on {taps[t].name}." for t in taps if not bag.counts[t]]
        return " ".join([f"Wrote {bag.path}: {bag.counts.total()} messages, {lost}.", *silent])

    def discard(self) -> str:
        if self._fit and not self._recorder.recording:
            raise InputError("the last episode is being fitted; discard it when the fit has ended")
        return f"Moved the episode to {self._recorder.discard()}."

    def fit(self) -> str:
        """An episode being written ends here, and the next one starts with no message missed."""
        if self._fit:
            raise InputError("a fit is already running")
        if resume := self._recorder.recording:
            self._say(self.stop())
        if not (bags := [str(bag) for bag in self._folder.episodes()]):
            raise InputError("there is nothing to fit: record an episode first")
        if resume:
            self._say(self.start())
        job = {"spec": self._spec, "model": self._model, "quick": self._quick}
        self._fit = FitProcess(
            folder=str(self._folder.path), bags=bags, keep_latest=self._keep_latest, **job
        )
        return f"Fitting {len(bags)} episode{'s' * (len(bags) > 1)}."

    def close(self) -> None:
        if self._fit:
            self._fit.kill()
        if self._recorder.recording:
            self._say(self.stop())

    def caught_up(self) -> None:
        """Each message has been written as it was taken."""

    def _serve(self, action: Callable[[], str], _: Any, response: Any) -> Any:
        if serve(action, _, response).success:
            self._say(response.message)
        self._publish()
        return response

    def _tick(self) -> None:
        self._recorder.flush()
        for tap in self._taps.values():
            tap.connect()
        if self._fit and self._fit.poll():
            model, message, self._fit = self._fit.news["model"], self._fit.news["message"], None
            self._model, self._fits = model or self._model, self._fits + 1
            self._say(message, alarming=message.startswith("The fit failed"))
            if model and self._filter.service_is_ready():
                self._loading = self._filter.call_async(Load.Request(model=model))
                self._loading.add_done_callback(self._on_loaded)
            elif model:
                self.get_logger().info("No filter is there to load it.")
        self._publish()

    def _on_loaded(self, answer: Any) -> None:
        if answer.result().success:
            self.get_logger().info("The filter now runs it.")
        else:
            self._say(f"The filter refused {self._model}: {answer.result().message}", alarming=True)

    def _say(self, message: str, alarming: bool = False) -> None:
        self._message = message
        if alarming:
            self.get_logger().error(message)
        else:
            self.get_logger().info(message)

    def _publish(self) -> None:
        bag, news = self._recorder.bag, self._fit.news if self._fit else {}
        fields = {
            "recording": self._recorder.recording,
            "episode": str(bag.path) if bag else "",
            "episodes": len(self._folder.episodes()),
            "topics": [tap.name for tap in self._taps.values()],
            "recorded": [bag.counts[topic] if bag else 0 for topic in self._taps],
            "lost": [tap.losses.count or 0 for tap in self._taps.values()],
            "lost_known": [tap.losses.count is not None for tap in self._taps.values()],
            "fitting": bool(self._fit),
            "stage": news.get("stage", ""),
            "progress": float(news.get("progress", 0)),
            "fits": self._fits,
            "model": self._model,
            "message": self._message,
        }
        self._status.publish(stamped(TrainerStatus, self.get_clock().now().nanoseconds, fields))


def _topics(specs: list[Spec]) -> list[str]:
    """Commands first: of messages that wait together, rclpy serves the older subscription first."""
    groups = ([*spec.actions, *spec.observations, *spec.targets] for spec in specs)
    return list(dict.fromkeys(source.topic for group in groups for source in group))
