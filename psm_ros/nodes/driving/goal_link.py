"""Carries goals to a pilot: from the goal topic, from RViz, as paths, and by the action."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry, Path
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future

from psm_ros.action import Reach
from psm_ros.control.planning.routes import MAX_POINTS
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.msg import Goal
from psm_ros.nodes.driving.pilot_link import PilotLink
from psm_ros.nodes.ros.interfaces import steady_timer
from psm_ros.nodes.ros.parameters import setting
from psm_ros.runtime.goals.goal import make_goal
from psm_ros.runtime.goals.keeper import Ending, Report
from psm_ros.runtime.goals.planner_driver import PlannerDriver

FILTER_ODOMETRY = "psm_filter/odometry"
FEEDBACK_S = 0.1


class GoalLink:
    def __init__(self, node: Node, active: Callable[[], PilotLink]) -> None:
        """`active` gives the link to the present pilot, or raises InputError."""
        self._node = node
        self._active = active
        self._for_routes: list[Any] = []
        self._pursued: tuple[ServerGoalHandle, PilotLink] | None = None
        node.create_subscription(Goal, "~/goal", self._on_goal, 10)
        self._server = ActionServer(
            node,
            Reach,
            "~/reach",
            self._pursue,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=self._on_cancel,
        )
        steady_timer(node, FEEDBACK_S, self._give_feedback)

    def follow(self, link: PilotLink | None) -> None:
        """Only a planner that knows a pose listens for poses, which may be meant for others."""
        node = self._node
        while self._for_routes:
            node.destroy_subscription(self._for_routes.pop())
        driver = link and link.pilot.driver
        if not (isinstance(driver, PlannerDriver) and (locator := driver.locator)):
            return
        locator.awaited = setting(node, "odometry_topic", str)

        def hear(message: Odometry) -> None:
            locator.hear(stamp_ns(message), message.header.frame_id, _planar(message.pose.pose))

        topic = locator.awaited or FILTER_ODOMETRY
        self._for_routes = [
            node.create_subscription(Odometry, topic, hear, qos_profile_sensor_data),
            node.create_subscription(PoseStamped, "goal_pose", self._on_pose, 10),
            node.create_subscription(
                Path, "~/goal_path", lambda m: self._on_goal(Goal(path=m)), 10
            ),
        ]

    def close(self) -> None:
        self._server.destroy()

    def _on_pose(self, message: PoseStamped) -> None:
        self._on_goal(Goal(path=Path(header=message.header, poses=[message])))

    def _on_goal(self, message: Goal, report: Report | None = None) -> None:
        link = None
        try:
            link = self._active()
            pilot = link.pilot
            fields = _fields_of(message)
            goal = make_goal(pilot.tracker.spec, pilot.limits, stamp_ns(message), **fields)
            pilot.give(goal, report)
            link.wake()
        except InputError as error:
            if link:
                link.pilot.refuse(error)
            if report:
                report(Ending.REFUSED, str(error))
            self._node.get_logger().error(f"goal refused: {error}", throttle_duration_sec=1.0)

    async def _pursue(self, handle: ServerGoalHandle) -> Reach.Result:
        """Every goal is accepted, since a rejection could not say why."""
        ended = Future(executor=self._node.executor)
        if handle.is_cancel_requested:
            ended.set_result((Ending.CANCELED, "it was withdrawn"))
        else:
            self._on_goal(handle.request.goal, lambda *outcome: ended.set_result(outcome))
        if not ended.done():
            self._pursued = handle, self._active()
            ended.add_done_callback(partial(self._forget, handle))
        ending, reason = await ended
        if ending is Ending.REACHED:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return Reach.Result(outcome=int(ending), message=reason)

    def _forget(self, handle: ServerGoalHandle, _: Future) -> None:
        if self._pursued and self._pursued[0] is handle:
            self._pursued = None

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if self._pursued and self._pursued[0] is handle and self._pursued[1].pilot.goals.is_awaited:
            self._pursued[1].pilot.give(None)
        return CancelResponse.ACCEPT

    def _give_feedback(self) -> None:
        if not self._pursued:
            return
        handle, link = self._pursued
        driver = link.pilot.driver
        if link.pilot.goals.is_awaited and isinstance(driver, PlannerDriver):
            feedback = Reach.Feedback(
                errors=driver.errors.tolist(),
                pose=driver.locator.pose.tolist() if driver.locator else [],
                time_left_s=link.pilot.goals.left_s,
            )
            handle.publish_feedback(feedback)


def _fields_of(message: Goal) -> dict[str, Any]:
    """The arguments of `make_goal`."""
    names = message.get_fields_and_field_types().keys() - {"header", "path"}
    fields = {name: getattr(message, name) for name in names}
    poses = message.path.poses
    if not poses:
        return fields | {"frame_id": message.header.frame_id}
    if len(poses) > MAX_POINTS:
        raise InputError(f"more than the limit of {MAX_POINTS} poses")
    frames = {one.header.frame_id for one in (message.path, *poses)} - {""}
    if len(frames) > 1:
        raise InputError(f"the path is in several frames: {', '.join(sorted(frames))}")
    points = [(one.pose.position.x, one.pose.position.y) for one in poses]
    frame_id = frames.pop() if frames else message.header.frame_id
    return fields | {"path": (points, _planar(poses[-1].pose)[2]), "frame_id": frame_id}


def _planar(pose: Any) -> Floats:
    """x, y and yaw, which is NaN if the quaternion is all zeros."""
    q = pose.orientation
    sine, cosine = 2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2
    yaw = math.atan2(sine, cosine) if sine or cosine else math.nan
    return np.array([pose.position.x, pose.position.y, yaw])
