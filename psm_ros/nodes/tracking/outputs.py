"""Publishes a filter's beliefs, predictions and estimates. Most are built only for a subscriber."""

from typing import Any

from geometry_msgs.msg import TwistWithCovarianceStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image, Imu, JointState

from psm_ros.core.body import AXES, find_up
from psm_ros.core.spec import Target
from psm_ros.data.messages.defaults import JOINT_STATE
from psm_ros.models.cameras.encoder.step import Encoder
from psm_ros.models.odometry.odometer import UNKNOWN_VARIANCE
from psm_ros.msg import Belief, Estimate, Prediction, Surprise
from psm_ros.nodes.driving.command_messages import command_message
from psm_ros.nodes.ros.interfaces import message_class, refilled, stamped
from psm_ros.runtime.tracking import outputs
from psm_ros.runtime.tracking.geometry import Geometry
from psm_ros.runtime.tracking.tracker import StampedPrediction, Tracker

DEPTH = 100
IMAGES = {"prediction": outputs.image_fields, "tracking": outputs.tracking_fields}


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers: dict[tuple[str, type | None], Publisher] = {}
        self._belief = Belief()
        self._surprise = Surprise()
        self.follow(None)

    def follow(self, tracker: Tracker | None) -> None:
        """Advertise the topics of this tracker's model. Those that stay keep their subscribers."""
        wanted = [("belief", Belief), ("prediction", Prediction), ("surprise", Surprise)]
        if tracker:
            spec = tracker.spec
            if spec.targets:
                wanted += [("estimate", Estimate), ("prediction/targets", Prediction)]
            self._up = find_up(spec.targets)
            wanted += [("orientation", Imu)] * bool(self._up)
            wanted += [(f"estimate{t.topic}", _kind_of(t)) for t in spec.targets if _kind_of(t)]
            for camera in (sensor for sensor in spec.observations if sensor.components):
                wanted.append((outputs.image_topic(camera), Image))
                if isinstance(tracker.model.cameras[camera.topic], Encoder):
                    wanted.append((outputs.image_topic(camera, "tracking"), Image))
        for key in self._publishers.keys() - wanted:
            self._node.destroy_publisher(self._publishers.pop(key))
        for name, kind in wanted - self._publishers.keys():
            self._publishers[name, kind] = self._node.create_publisher(kind, f"~/{name}", DEPTH)

    def publish_state(self, tracker: Tracker, stamp_ns: int) -> None:
        """What is cheap enough for every step."""
        belief = refilled(self._belief, stamp_ns, outputs.belief_fields(tracker))
        self._publishers["belief", Belief].publish(belief)
        if publisher := self._subscribed("surprise", Surprise):
            publisher.publish(refilled(self._surprise, stamp_ns, outputs.surprise_fields(tracker)))
        if tracker.spec.targets:
            fields = outputs.estimate_fields(tracker)
            self._publishers["estimate", Estimate].publish(stamped(Estimate, stamp_ns, fields))
            for target in tracker.spec.targets:
                if publisher := self._subscribed(f"estimate{target.topic}", _kind_of(target)):
                    publisher.publish(_standard_estimate(target, stamp_ns, fields))
            if self._up and (publisher := self._subscribed("orientation", Imu)):
                estimate = tracker.predictor.estimate()
                publisher.publish(Geometry(message_class).orientation(stamp_ns, self._up, estimate))

    def publish_predictions(self, tracker: Tracker, steps_ahead: int) -> None:
        forecast = None
        if publisher := self._subscribed("prediction", Prediction):
            forecast = tracker.forecast(steps_ahead)
            publisher.publish(prediction(tracker, forecast))
        if publisher := self._subscribed("prediction/targets", Prediction):
            targets = tracker.forecast_targets(steps_ahead)
            fields = outputs.prediction_fields(tracker.spec, targets, of_targets=True)
            publisher.publish(stamped(Prediction, targets.stamp_ns, fields))
        for camera, last in tracker.latest_frames() if tracker.streams else ():
            for sort, fields_of in IMAGES.items():
                if publisher := self._subscribed(outputs.image_topic(camera, sort), Image):
                    forecast = forecast or tracker.forecast(steps_ahead)
                    image = stamped(Image, *fields_of(tracker, camera, last, forecast))
                    image.header.frame_id = camera.frame_id
                    publisher.publish(image)

    def _subscribed(self, name: str, kind: type | None) -> Publisher | None:
        """The publisher, if it has a subscriber."""
        publisher = self._publishers.get((name, kind))
        return publisher if publisher and publisher.get_subscription_count() else None


def prediction(tracker: Tracker, forecast: StampedPrediction) -> Prediction:
    return stamped(Prediction, forecast.stamp_ns, outputs.prediction_fields(tracker.spec, forecast))


def _kind_of(target: Target) -> type | None:
    """The standard message for a target's estimate, where one fits."""
    if target.type == JOINT_STATE:
        return JointState
    return TwistWithCovarianceStamped if set(AXES) & set(target.fields) else None


def _standard_estimate(target: Target, stamp_ns: int, fields: dict[str, Any]) -> object:
    """From the fields of an Estimate message."""
    columns = {name: fields["names"].index(f"{target.topic}/{name}") for name in target.fields}
    means = {name: float(fields["mean"][column]) for name, column in columns.items()}
    if target.type == JOINT_STATE:
        message = command_message(JOINT_STATE, {}, means, stamp_ns, 0.0)
    else:
        message = stamped(TwistWithCovarianceStamped, stamp_ns, {})
        for index, name in enumerate(AXES):
            part, axis = name.split(".")
            setattr(getattr(message.twist.twist, part), axis, means.get(name, 0.0))
            variance = fields["std"][columns[name]] ** 2 if name in columns else UNKNOWN_VARIANCE
            message.twist.covariance[7 * index] = variance
    message.header.frame_id = target.frame_id
    return message
