"""Small simulated robots to drive. Each is also recorded, as messages that a fit can read."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from psm_ros.core.files.outputs import Output
from psm_ros.data.messages.defaults import ARRAY, JOINT_STATE, JOINT_TRAJECTORY, TWIST_STAMPED
from psm_ros.models.job import Job
from psm_ros.workflows.fit import fit_bags
from psm_ros.workflows.survey import survey
from support import bags


class Base:
    """A wheeled base whose speeds lag their commands, at 20 Hz."""

    period_s = 0.05

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.speed = np.zeros(2)
        self.heading = 0.0
        self.distance = 0.0
        self.place = 0j

    @property
    def pose(self):
        return np.array([self.place.real, self.place.imag, self.heading])

    def step(self, command):
        self.speed = self.speed + 0.25 * (np.asarray(command) - self.speed)
        self.distance += self.period_s * self.speed[0]
        midway = self.heading + self.period_s * self.speed[1] / 2
        self.place += self.period_s * self.speed[0] * np.exp(1j * midway)
        self.heading += self.period_s * self.speed[1]
        return self.speed + self.random.normal(0, 0.004, 2)


class SaggingArm:
    """Two joints and a gripper on position servos, at 50 Hz. Gravity pulls the joints down."""

    period_s = 0.02
    joints = ("shoulder", "elbow", "gripper")

    def __init__(self, setpoint=(0.0, 0.0, 0.3), seed=0, load=1.0):
        self.random = np.random.default_rng(seed)
        self.load = load
        self.position = np.array(setpoint)
        for _ in range(200):
            self.step(setpoint)

    def step(self, setpoint):
        shoulder, elbow, _ = self.position
        sag = self.load * np.array([0.13 * np.cos(shoulder), 0.07 * np.cos(shoulder + elbow), 0])
        self.position = self.position + 0.2 * (np.asarray(setpoint) - sag - self.position)
        return self.position + self.random.normal(0, [0.001, 0.001, 0])


def base_rows(low=(-0.2, -1.0), high=(0.5, 1.0), steps=1500, feedback=False, kind=TWIST_STAMPED):
    """With `feedback`, the commands follow from the readings alone."""
    base = Base()
    make = bags.Messages()
    rows = []
    command = base.speed = reading = (np.add(low, high)) / 2
    for step in range(steps):
        now = bags.START_NS + step * bags.PERIOD_NS
        if feedback:
            base.speed = base.speed + base.random.normal(0, 0.05, 2)
            command = 1.5 * ([0.2, 0] - reading)
        elif step % 9 == 0:
            command = base.random.uniform(low, high)
        rows.append(("/cmd_vel", now + 10**6, make.command(kind, now + 10**6, *command)))
        reading = base.step(command)
        end = now + bags.PERIOD_NS
        rows.append(("/odom", end, make.odometry(end, 0, (0, 0, 0, 1), *reading)))
    return rows


def arm_setpoints(steps, seed=0):
    """Within ±1 rad and 1 rad/s. The gripper never moves."""
    random = np.random.default_rng(seed)
    times = np.arange(steps) * SaggingArm.period_s
    columns = []
    for _ in range(2):
        goals = np.append(0, random.uniform(-1, 1, steps // 10))
        knots = np.cumsum([0, *(1.5 * np.abs(np.diff(goals)) + 0.2)])
        columns.append(PchipInterpolator(knots, goals)(times))
    return np.column_stack([*columns, np.full(steps, 0.3)])


def arm_command(make, kind, stamp_ns, setpoint, names=SaggingArm.joints):
    if kind == ARRAY:
        layout = make.make("std_msgs/msg/MultiArrayLayout", [], 0)
        return make.make(ARRAY, layout, np.array(setpoint))
    if kind == JOINT_STATE:
        return make.joints(stamp_ns, list(names), setpoint)
    none = np.empty(0)
    now = make.make("builtin_interfaces/msg/Duration", 0, 0)
    point = make.make(f"{JOINT_TRAJECTORY}Point", np.array(setpoint), none, none, none, now)
    return make.make(JOINT_TRAJECTORY, make.header(0), list(names), [point])


def arm_rows(kind=JOINT_STATE, steps=4000):
    arm = SaggingArm()
    make = bags.Messages()
    rows = []
    period_ns = 20_000_000
    for step, setpoint in enumerate(arm_setpoints(steps)):
        now = bags.START_NS + step * period_ns + 10**6
        rows.append(("/position_commands", now, arm_command(make, kind, now, setpoint)))
        end = now - 10**6 + period_ns
        rows.append(("/joint_states", end, make.joints(end, list(arm.joints), arm.step(setpoint))))
    return rows


def fitted(folder, rows, spec="", quick=True):
    """The path of a model of these rows."""
    folder.mkdir(exist_ok=True)
    bag = bags.write(folder / "bag", rows)
    (folder / "spec.yaml").write_text(spec)
    found = survey([bag], folder / "spec.yaml" if spec else None)
    return fit_bags(found, Output(folder / "robot.psm"), Job(quick=quick), lambda *_: None).path
