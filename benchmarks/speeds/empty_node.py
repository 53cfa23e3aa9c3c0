"""The least that a node with the filter's topics can be: it answers each reading with a belief."""

from array import array

import rclpy
from psm_ros.msg import Belief, Prediction, Surprise
from rclpy.executors import ExternalShutdownException
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("psm_filter")
    belief = Belief(state=array("d", [0] * 16))
    publisher = node.create_publisher(Belief, "~/belief", 100)
    node.create_publisher(Prediction, "~/prediction", 100)
    node.create_publisher(Surprise, "~/surprise", 100)

    def answer(message: JointState) -> None:
        belief.header = message.header
        publisher.publish(belief)

    profile = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
    node.create_subscription(JointState, "/joint_commands", lambda _: None, profile)
    node.create_subscription(JointState, "/joint_states", answer, profile)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        node.destroy_node()
