"""Reports a node's status on /diagnostics and in its log."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from psm_ros.nodes.ros.interfaces import stamped
from psm_ros.runtime.tracking.health import Level, Status


class Diagnostics:
    def __init__(self, node: Node, job: str) -> None:
        self._node, self._logged = node, ""
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._name = f"{node.get_namespace().strip('/')}/{node.get_name()}: {job}".lstrip("/")

    def log(self, status: Status) -> None:
        """Only when the message changes."""
        if status.message == self._logged:
            return
        self._logged = status.message
        # rclpy ties a severity to each line that logs.
        if status.level == Level.OK:
            self._node.get_logger().info(status.message)
        else:
            self._node.get_logger().warning(status.message)

    def publish(self, status: Status, hardware_id: str) -> None:
        entry = DiagnosticStatus(
            level=bytes([status.level]),
            name=self._name,
            message=status.message,
            hardware_id=hardware_id,
            values=[KeyValue(key=key, value=value) for key, value in status.values.items()],
        )
        now_ns = self._node.get_clock().now().nanoseconds
        self._publisher.publish(stamped(DiagnosticArray, now_ns, {"status": [entry]}))
