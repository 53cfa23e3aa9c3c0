"""A skid-steer base on ground that changes, with wheel odometry, an IMU and its true pose."""

import numpy as np

from psm_ros.data.messages.defaults import POSE_STAMPED, TWIST
from support.bags import PERIOD_NS, START_NS, Messages

PERIOD_S = PERIOD_NS / 1e9
SUBSTEPS = 10
SPEC = {"observations": ["/odom", "/imu"], "actions": ["/cmd_vel"], "targets": ["/ground_truth"]}


class SkidSteer:
    """The ground's softness changes about every 15 s. On soft ground the base slips forwards and
    sideways, and turns less. The tyres are 2% small, and the gyroscope has a scale and a bias.
    """

    period_s = PERIOD_S

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.wheels = np.zeros(2)
        self.body = np.zeros(3)
        self.pose = np.zeros(3)
        self.softness = self.random.random()
        self.bias = 0.004 + self.random.normal(0, 0.001)

    def step(self, goal):
        """The wheels' twist, and then the IMU's turn and force."""
        random, wheels, body, pose = self.random, self.wheels, self.body, self.pose
        if random.random() < PERIOD_S / 15:
            self.softness = random.random()
        before = body.copy()
        dt = PERIOD_S / SUBSTEPS
        for _ in range(SUBSTEPS):
            wheels += dt * np.clip((goal - wheels) / 0.2, -2, 2)
            turn = wheels[1] / (1.3 + 0.7 * self.softness)
            forward = 0.98 * wheels[0] * (1 - self.softness * (0.1 + 0.1 * abs(wheels[1])))
            sideways = -turn * (0.05 + 0.15 * self.softness * forward)
            body += dt * (np.array([forward, sideways, turn]) - body) / 0.08
            cosine, sine = np.cos(pose[2] + dt * body[2] / 2), np.sin(pose[2] + dt * body[2] / 2)
            pose += dt * np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]) @ body
        force = (body - before)[:2] / PERIOD_S + body[2] * np.array([-body[1], body[0]])
        imu = np.array([1.01 * body[2] + self.bias, *force])
        imu += random.normal(0, [0.005, 0.05, 0.05])
        measured = wheels + random.normal(0, 0.01, 2) * (abs(wheels).max() > 0.01)
        return np.append(measured.round(3), imu)


def drive(steps, seed=0):
    """By step: the command, the wheels' twist, the IMU's turn and force, and the final pose."""
    base = SkidSteer(seed)
    random, goal, rows = base.random, np.zeros(2), []
    for _ in range(steps):
        if random.random() < PERIOD_S / 2:
            goal = random.uniform([-0.3, -1], [1, 1]) * (random.random(2) > 0.15)
        rows.append([*goal, *base.step(goal), *base.pose])
    return np.split(np.array(rows), [2, 4, 7], 1)


def rows(steps, seed=0):
    """(topic, receive time, message) rows for `bags.write`."""
    make, found = Messages(), []
    for step, (goal, wheels, imu, pose) in enumerate(zip(*drive(steps, seed), strict=True)):
        now = START_NS + step * PERIOD_NS
        found.append(("/cmd_vel", now + 2_000_000, make.command(TWIST, now, *goal)))
        now += PERIOD_NS
        inertial = make.imu(now, *imu[:2], orientation_known=False)
        inertial.linear_acceleration.y = imu[2]
        odometry = make.odometry(now, 0.0, (0, 0, 0, 1), *wheels)
        odometry.header.frame_id = "wheel_odom"
        heading = make.make("Quaternion", 0, 0, np.sin(pose[2] / 2), np.cos(pose[2] / 2))
        truth = make.make("Pose", make.make("Point", *pose[:2], 0), heading)
        found += [
            ("/imu", now, inertial),
            ("/odom", now + 1, odometry),
            ("/ground_truth", now + 2, make.make(POSE_STAMPED, make.header(now), truth)),
        ]
    return found
