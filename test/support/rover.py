"""Publishes the simulated rover's messages, best effort, a step at a time."""

from lifecycle_msgs.srv import GetState
from psm_ros.msg import Belief, Prediction
from rclpy.qos import qos_profile_sensor_data

from psm_ros.data.bags.definitions import standard_types
from psm_ros.nodes.ros.interfaces import message_class
from support import bags


class Rover:
    def __init__(self, probe, prefix="", rename=None, without=None, rows=None):
        self._probe, self.rows, self._outputs = probe, rows or bags.rover(400, 3, ahead_s=0.8), {}
        self.last = {}
        self.beliefs = probe.collect(Belief, f"{prefix}/psm_filter/belief")
        self.predictions = probe.collect(Prediction, f"{prefix}/psm_filter/prediction")
        for topic, _, message in {row[0]: row for row in self.rows}.values():
            name, kind = (rename or {}).get(topic, prefix + topic), message.__msgtype__
            if topic != without:
                self._outputs[topic] = probe.node.create_publisher(
                    message_class(kind), name, qos_profile_sensor_data
                )

    def drive(self, steps, connect=True, in_step=False):
        """`in_step` waits for the node after each message, so that it never has to catch up."""
        barrier = self._barrier() if in_step else lambda: self._probe.pause(0.004)
        if connect:
            self._probe.until(
                lambda: all(o.get_subscription_count() for o in self._outputs.values())
            )
            self._probe.pause(0.5)
        first = next(iter(self._outputs))  # whose message starts each step
        while self.rows and (steps := steps - (self.rows[0][0] == first)) >= 0:
            topic, _, message = self.rows.pop(0)
            self.last[topic] = message
            if topic in self._outputs:
                raw = standard_types().serialize_cdr(message, message.__msgtype__)
                self._outputs[topic].publish(bytes(raw))
            barrier()
        self._probe.pause(0.3)

    def _barrier(self):
        """The node answers a call only after the messages that were waiting."""
        client = self._probe.node.create_client(GetState, "/psm_filter/get_state")
        self._probe.until(client.service_is_ready)

        def wait():
            self._probe.pause(0.002)
            self._probe.until(client.call_async(GetState.Request()).done)

        return wait
