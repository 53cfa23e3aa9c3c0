"""`psm replay`: runs the filter over a bag, and writes what the node would have published."""

from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from threadpoolctl import threadpool_limits

from psm_ros.core.body import find_up
from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Frame
from psm_ros.data.bags.writer import Write, bag_writer, header
from psm_ros.data.frames import samples
from psm_ros.data.messages.defaults import IMAGE
from psm_ros.models.model import Model
from psm_ros.runtime.tracking import outputs
from psm_ros.runtime.tracking.geometry import Geometry
from psm_ros.runtime.tracking.navigation import Navigation, navigation_for
from psm_ros.runtime.tracking.tracker import Tracker, check_steps
from psm_ros.workflows.survey import read_for

MESSAGES = ("Belief", "Prediction", "Surprise", "Estimate")


def replay(
    model: Model, bag: Path, output: Path, device: str = "cpu", steps_ahead: int = 0
) -> tuple[int, list[str]]:
    """Returns the number of beliefs, and notes on damage to the bag."""
    spec = model.require_spec()
    check_steps(steps_ahead)
    types = _output_types()
    # The node has one thread too. On more, BLAS adds in another order, and so rounds differently.
    with threadpool_limits(1), bag_writer(output, types) as write:
        recording, *others = read_for(spec, [bag])
        if others:
            raise InputError(f"{bag} holds {len(others) + 1} runs; replay one at a time")
        node = _Node(Tracker(model, device), steps_ahead, types, write)
        for sample in samples(recording, spec):
            node.receive(*sample)
        if not node.beliefs:
            raise InputError(f"too little data: {bag} gives no complete frame")
    return node.beliefs, recording.notes


class _Node:
    """Does what the filter node does, with a subscriber on each topic."""

    def __init__(self, tracker: Tracker, steps_ahead: int, types: Typestore, write: Write) -> None:
        self.beliefs = 0
        self._tracker = tracker
        self._navigation = navigation_for(tracker)
        self._up = find_up(tracker.spec.targets)
        self._commands = {command.topic for command in tracker.spec.actions}
        self._steps_ahead = steps_ahead
        self._types = types
        self._geometry = Geometry(types.types.__getitem__)
        self._write = write
        self._now_ns = 0

    def receive(self, topic: str, stamp_ns: int, receive_ns: int, values: Any) -> None:
        if navigation := self._navigation:
            period_ns = round(self._tracker.spec.period_s * 1e9)
            while self._now_ns + period_ns < receive_ns and navigation.is_running:
                self._now_ns += period_ns
                for frame in navigation.tick(self._now_ns):
                    self._publish_odometry(navigation, frame)
                if not self._tracker.aligner.is_silent(receive_ns):
                    break
            navigation.hear(topic, stamp_ns, receive_ns, values)
        # Ticks keep their own pace however many commands come.
        if topic not in self._commands or not (navigation and navigation.is_running):
            self._now_ns = receive_ns
        for frame in self._tracker.push(topic, stamp_ns, receive_ns, values):
            self._now_ns = receive_ns
            self._publish_step(frame)

    def _publish_step(self, frame: Frame) -> None:
        tracker = self._tracker
        forecast = tracker.forecast(self._steps_ahead)
        messages = {
            "Belief": outputs.belief_fields(tracker),
            "Prediction": outputs.prediction_fields(tracker.spec, forecast),
            "Surprise": outputs.surprise_fields(tracker),
        }
        if tracker.spec.targets:
            messages["Estimate"] = outputs.estimate_fields(tracker)
        for name, fields in messages.items():
            message_class = self._types.types[f"psm_ros/msg/{name}"]
            self._publish(
                name.lower(), message_class(header(self._types, frame.stamp_ns), **fields)
            )
        for camera, last in tracker.latest_frames():
            due_ns, fields = outputs.image_fields(tracker, camera, last, forecast)
            image = self._types.types[IMAGE](header(self._types, due_ns, camera.frame_id), **fields)
            self._publish(outputs.image_topic(camera), image)
        if self._up:
            estimate = tracker.predictor.estimate()
            self._publish(
                "orientation", self._geometry.orientation(frame.stamp_ns, self._up, estimate)
            )
        if self._navigation:
            self._publish_odometry(self._navigation, frame)
        self.beliefs += 1

    def _publish_odometry(self, navigation: Navigation, frame: Frame) -> None:
        if navigation.integrate(frame):
            self._publish("odometry", self._geometry.odometry(frame.stamp_ns, navigation.odometer))
            self._publish("path", self._geometry.path(*navigation.path(self._steps_ahead)))

    def _publish(self, name: str, message: Any) -> None:
        self._write(f"/psm_filter/{name}", self._now_ns, message)


def _output_types() -> Typestore:
    """The standard types and ours, which go into the bag so that any tool can read it."""
    package = Path(__file__).resolve().parents[1]
    # An installed package carries a copy of the definitions; a checkout has them beside it.
    installed = package / "definitions"
    folder = installed if installed.is_dir() else package.parent / "msg"
    types = get_typestore(Stores.ROS2_JAZZY)
    for name in MESSAGES:
        text = (folder / f"{name}.msg").read_text(encoding="utf-8")
        types.register(get_types_from_msg(text, f"psm_ros/msg/{name}"))
    return types
