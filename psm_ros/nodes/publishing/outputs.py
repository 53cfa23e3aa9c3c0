"""Publishes what a filter has to say after each step. Most of it is built only for a subscriber."""

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image

from psm_ros.msg import Belief, Estimate, Prediction, Surprise
from psm_ros.nodes.publishing.estimates import standard_estimate, standard_kind
from psm_ros.nodes.ros.interfaces import refilled, stamped
from psm_ros.runtime.tracking import outputs
from psm_ros.runtime.tracking.tracker import Outlook, Tracker

DEPTH = 100


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers: dict[tuple[str, Any], Any] = {}
        self._belief, self._surprise = Belief(), Surprise()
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

    def publish_state(self, tracker: Tracker, stamp_ns: int) -> None:
        """What is cheap enough for every step."""
        belief = refilled(self._belief, stamp_ns, outputs.belief_fields(tracker))
        self._publishers["belief", Belief].publish(belief)
        if publisher := self._heard("surprise", Surprise):
            publisher.publish(refilled(self._surprise, stamp_ns, outputs.surprise_fields(tracker)))
        if tracker.spec.targets:
            fields = outputs.estimate_fields(tracker)
            self._publishers["estimate", Estimate].publish(stamped(Estimate, stamp_ns, fields))
            for target in tracker.spec.targets:
                if publisher := self._heard(f"estimate{target.topic}", standard_kind(target)):
                    publisher.publish(standard_estimate(target, stamp_ns, fields))

    def publish_outlook(self, tracker: Tracker, steps_ahead: int) -> None:
        outlook = None
        if publisher := self._heard("prediction", Prediction):
            publisher.publish(prediction(tracker, outlook := tracker.outlook(steps_ahead)))
        for camera in tracker.cameras_seen() if tracker.pictures else ():
            if publisher := self._heard(outputs.image_topic(camera), Image):
                outlook = outlook or tracker.outlook(steps_ahead)
                image = stamped(Image, *outputs.image_fields(tracker, camera, outlook))
                image.header.frame_id = camera.frame_id
                publisher.publish(image)

    def _heard(self, name: str, kind: Any) -> Any:
        """The publisher, if it has a subscriber."""
        publisher = self._publishers.get((name, kind))
        return publisher if publisher and publisher.get_subscription_count() else None


def prediction(tracker: Tracker, outlook: Outlook) -> Prediction:
    return stamped(Prediction, outlook.stamp_ns, outputs.prediction_fields(tracker.spec, outlook))
