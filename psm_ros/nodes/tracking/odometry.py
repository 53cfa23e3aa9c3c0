"""Publishes a filter's odometry, its transform and its predicted path, and sends it the ticks."""

from nav_msgs.msg import Odometry, Path
from rclpy.node import Node

from psm_ros.data.align.aligner import Frame
from psm_ros.nodes.ros.interfaces import message_class, steady_timer
from psm_ros.nodes.tracking.outputs import DEPTH
from psm_ros.runtime.tracking.geometry import Geometry
from psm_ros.runtime.tracking.navigation import Navigation
from psm_ros.runtime.tracking.tracker import Tracker

TF = "tf2_msgs/msg/TFMessage"
WATCH_S = 0.1  # between ticks while sensors are heard; a faster timer would delay their messages
FASTEST_TICK_S = 0.005


class OdometryOutputs:
    """It exists while an active node's model has a body velocity."""

    def __init__(self, node: Node, publish_tf: bool, steps_ahead: int) -> None:
        self._node = node
        self._steps_ahead = steps_ahead
        self._geometry = Geometry(message_class)
        self._tf = node.create_publisher(message_class(TF), "/tf", DEPTH) if publish_tf else None
        self._odometry = node.create_publisher(Odometry, "~/odometry", DEPTH)
        self._path = node.create_publisher(Path, "~/path", DEPTH)
        self._timer = steady_timer(node, WATCH_S, self._tick)

    def follow(self, tracker: Tracker, navigation: Navigation) -> None:
        self._tracker = tracker
        self._navigation = navigation

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for publisher in filter(None, (self._tf, self._odometry, self._path)):
            self._node.destroy_publisher(publisher)

    def publish_pose(self, frame: Frame) -> None:
        heard = self._odometry.get_subscription_count()
        wanted = heard or self._tf or self._path.get_subscription_count()
        if not self._navigation.integrate(frame, bool(wanted)):
            return
        odometer = self._navigation.odometer
        if heard:
            self._odometry.publish(self._geometry.odometry(frame.stamp_ns, odometer))
        if self._tf:
            transform = self._geometry.transform(frame.stamp_ns, odometer)
            self._tf.publish(self._tf.msg_type(transforms=[transform]))

    def publish_path(self) -> None:
        if self._path.get_subscription_count() and self._navigation.is_running:
            self._path.publish(self._geometry.path(*self._navigation.path(self._steps_ahead)))

    def _tick(self) -> None:
        stepped = False
        for frame in self._navigation.tick(self._node.get_clock().now().nanoseconds):
            self.publish_pose(frame)
            stepped = True
        if stepped:
            self.publish_path()
        period_s = max(self._tracker.spec.period_s, FASTEST_TICK_S)
        coasting = self._navigation.is_coasting
        self._timer.timer_period_ns = round(1e9 * (min(period_s, WATCH_S) if coasting else WATCH_S))
