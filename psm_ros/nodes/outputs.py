"""Publishes what a filter has to say after each step. Most of it is built only for a subscriber."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image

from psm_ros.core.spec import Sensor
from psm_ros.msg import Belief, Estimate, Prediction, Surprise
from psm_ros.nodes.estimates import standard_estimate, standard_kind
from psm_ros.nodes.interfaces import stamped
from psm_ros.runtime import outputs
from psm_ros.runtime.tracker import Outlook, Tracker

DEPTH = 100


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers: dict[tuple[str, Any], Any] = {}
        self.follow(None)

    def follow(self, tracker: Tracker | None) -> None:
        """Offer the topics of this tracker's model. Those that stay keep their subscribers."""
        wanted: list[tuple[str, Any]] = [
            ("belief", Belief),
            ("prediction", Prediction),
            ("surprise", Surprise),
        ]
        if tracker:
            spec = tracker.spec
            wanted += [("estimate", Estimate)] * bool(spec.targets)
            wanted += [(f"estimate{t.topic}", k) for t in spec.targets if (k := standard_kind(t))]
            wanted += [(outputs.image_topic(s), Image) for s in spec.observations if s.components]
        for key in self._publishers.keys() - wanted:
            self._node.destroy_publisher(self._publishers.pop(key))
        for name, kind in wanted - self._publishers.keys():
            self._publishers[name, kind] = self._node.create_publisher(kind, f"~/{name}", DEPTH)

    def publish(self, tracker: Tracker, stamp_ns: int, steps_ahead: int) -> None:
        def offer(name: str, kind: Any, build: Callable[[], Any]) -> None:
            if (
                publisher := self._publishers.get((name, kind))
            ) and publisher.get_subscription_count():
                publisher.publish(build())

        belief = stamped(Belief, stamp_ns, outputs.belief_fields(tracker))
        self._publishers["belief", Belief].publish(belief)
        outlook = cache(partial(tracker.outlook, steps_ahead))
        offer("prediction", Prediction, lambda: prediction(tracker, outlook()))
        offer(
            "surprise",
            Surprise,
            lambda: stamped(Surprise, stamp_ns, outputs.surprise_fields(tracker)),
        )
        for camera in tracker.cameras_seen():
            offer(outputs.image_topic(camera), Image, partial(_image, tracker, camera, outlook))
        if tracker.spec.targets:
            fields = outputs.estimate_fields(tracker)
            self._publishers["estimate", Estimate].publish(stamped(Estimate, stamp_ns, fields))
            for target in tracker.spec.targets:
                build = partial(standard_estimate, target, stamp_ns, fields)
                offer(f"estimate{target.topic}", standard_kind(target), build)


def prediction(tracker: Tracker, outlook: Outlook) -> Prediction:
    return stamped(Prediction, outlook.stamp_ns, outputs.prediction_fields(tracker.spec, outlook))


def _image(tracker: Tracker, camera: Sensor, outlook: Callable[[], Outlook]) -> Image:
    image = stamped(Image, *outputs.image_fields(tracker, camera, outlook()))
    image.header.frame_id = camera.frame_id
    return image
