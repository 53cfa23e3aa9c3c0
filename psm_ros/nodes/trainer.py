"""The trainer node: records episodes, fits them, and hands better models to the filter."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError
from psm_ros.core.processes.child import Child
from psm_ros.core.spec_file import read_spec
from psm_ros.data.bags.definitions import types_for
from psm_ros.data.bags.mcap_folder import Kind
from psm_ros.models.model import load
from psm_ros.msg import TrainerStatus
from psm_ros.nodes.ros.interfaces import live_name, serve, stamped, steady_timer
from psm_ros.nodes.ros.parameters import declare, declare_path, refuse_misspelt
from psm_ros.nodes.ros.subscriber import Callback, Subscriber
from psm_ros.nodes.ros.transport import receive_into_large_buffers
from psm_ros.runtime.recording.recorder import Recorder
from psm_ros.runtime.recording.training_folder import TrainingFolder
from psm_ros.runtime.tracking.load_shedding import LoadShedder
from psm_ros.srv import Load

TICK_S = 0.25  # between flushes, so the most that a kill can lose
NICENESS = 10  # of a fit: the recorder and the filter come first


class TrainerNode(Node):
    before_init = staticmethod(receive_into_large_buffers)

    def __init__(self) -> None:
        super().__init__("psm_trainer")
        self._spec = declare_path(self, "spec", "The spec file; by default the model's own spec.")
        model = declare_path(self, "model", "The model to beat; by default the folder's latest.")
        folder = declare(self, "folder", "psm_training", "Where episodes and models go.")
        self._quick = declare(self, "quick", False, "Stop each fit at the closed form.")
        refuse_misspelt(self)
        specs = [read_spec(self._spec)] if self._spec else []
        self._folder = TrainingFolder(Path(folder))
        self._keep_latest = model is not None and model.resolve() == self._folder.latest
        if not model and self._folder.latest.exists():
            model = self._folder.latest
        self._model = str(model or "")
        specs += [load(model).require_spec()] if model else []
        if not specs:
            raise InputError("the trainer needs the parameter 'spec' or 'model' to name its topics")

        self.shedder = LoadShedder()
        self._fits = 0
        self._fit: Child | None = None
        self._fit_report: dict[str, Any] = {}  # its replies so far, merged
        commands = {command.topic for spec in specs for command in spec.actions}
        self._recorder = Recorder(self._folder, commands, partial(self._say, alarming=True))
        # Commands first: of messages that wait together, rclpy serves the older subscription first.
        topics = [s.topic for x in specs for s in [*x.actions, *x.observations, *x.targets]]
        self._subscribers = {
            topic: Subscriber(self, live_name(self, topic), partial(self._writer, topic), raw=True)
            for topic in topics
        }
        self._status = self.create_publisher(TrainerStatus, "~/status", 10)
        self._filter = self.create_client(Load, "psm_filter/load")
        for action in (self.start, self.stop, self.discard, self.fit):
            self.create_service(Trigger, f"~/{action.__name__}", partial(self._serve, action))
        steady_timer(self, TICK_S, self._tick)
        names = ", ".join(subscriber.name for subscriber in self._subscribers.values())
        self._say(f"Ready to record {names} in {self._folder.path}.")

    def start(self) -> str:
        path = self._recorder.start()
        for subscriber in self._subscribers.values():
            subscriber.losses.count = 0
        return " ".join([f"Recording {path}.", *self._connect()])

    def stop(self) -> str:
        bag = self._recorder.stop()
        subscribers = self._subscribers.values()
        lost = f"{sum(s.losses.count or 0 for s in subscribers)} lost"
        if unknown := [s.name for s in subscribers if s.losses.count is None]:
            elsewhere = f", and {lost} on the others" if len(unknown) < len(subscribers) else ""
            lost = f"with unknown losses on {', '.join(unknown)}{elsewhere}"
        silent = [s.name for topic, s in self._subscribers.items() if not bag.counts[topic]]
        notes = [f"Nothing came on {name}." for name in silent]
        return " ".join([f"Wrote {bag.path}: {bag.counts.total()} messages, {lost}.", *notes])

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
        if not (bags := self._folder.episodes()):
            raise InputError("there is nothing to fit: record an episode first")
        if resume:
            self._say(self.start())
        self._fit = Child("psm_ros.workflows.retrain:main", NICENESS)
        job = self._folder, bags, self._spec, self._model, self._quick, self._keep_latest
        self._fit.send(job)
        self._fit_report = {"stage": "Starting"}
        return f"Fitting {len(bags)} episode{'s' if len(bags) > 1 else ''}."

    def close(self) -> None:
        if self._fit:
            self._fit.close()
        if self._recorder.recording:
            self._say(self.stop())

    def _writer(self, topic: str, type_name: str) -> Callback:
        return partial(self._recorder.write, topic, Kind.of(type_name, types_for(type_name)))

    def _connect(self) -> list[str]:
        """Follow each topic's publishers. Returns a sentence for each that cannot be recorded."""
        problems = []
        for subscriber in self._subscribers.values():
            try:
                if not subscriber.connect():
                    problems.append(f"{subscriber.name} has no publisher.")
            except InputError as error:
                problems.append(f"{subscriber.name} cannot be recorded: {error}.")
        return problems

    def _serve(self, action: Callable[[], str], _: object, reply: Trigger.Response) -> object:
        if serve(action, _, reply).success:
            self._say(reply.message)
        self._publish()
        return reply

    def _tick(self) -> None:
        self._recorder.flush()
        self._connect()
        if self._fit:
            for reply in self._fit.poll():
                self._fit_report |= reply
            if self._fit.status is not None:
                self._end_fit(self._fit.status)
        self._publish()

    def _end_fit(self, status: int) -> None:
        model = self._fit_report.get("model")
        failure = f"The fit failed: its process ended with status {status}."
        message = self._fit_report.get("message", failure)
        self._fit = None
        self._fit_report = {}
        self._fits += 1
        self._model = model or self._model
        self._say(message, alarming=message.startswith("The fit failed"))
        if model and self._filter.service_is_ready():
            self._filter.call_async(Load.Request(model=model)).add_done_callback(self._on_loaded)
        elif model:
            self.get_logger().info("No filter is there to load it.")

    def _on_loaded(self, answer: Future) -> None:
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
        bag = self._recorder.bag
        subscribers = self._subscribers.values()
        fields = {
            "recording": self._recorder.recording,
            "episode": str(bag.path) if bag else "",
            "episodes": len(self._folder.episodes()),
            "topics": [subscriber.name for subscriber in subscribers],
            "recorded": [bag.counts[topic] if bag else 0 for topic in self._subscribers],
            "lost": [subscriber.losses.count or 0 for subscriber in subscribers],
            "lost_known": [subscriber.losses.count is not None for subscriber in subscribers],
            "fitting": bool(self._fit),
            "stage": self._fit_report.get("stage", ""),
            "progress": self._fit_report.get("progress", 0.0),
            "fits": self._fits,
            "model": self._model,
            "message": self._message,
        }
        self._status.publish(stamped(TrainerStatus, self.get_clock().now().nanoseconds, fields))
