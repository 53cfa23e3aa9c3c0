"""Closed loops around the planner, in Python: a rover on a route, and a pendulum."""

import gymnasium
import numpy as np

import psm_ros
from psm_ros.control.explorer import Explorer

TORQUE = psm_ros.Limits.within([-2.0], [2.0], [2.0])


def travel(model, robot, route, steps=1200, true_pose=False, blind=False, **options):
    """The true pose and the command in each step, until a second after the planner has arrived.

    A `blind` filter takes its commands for its readings.
    """
    live = model.filter()
    odometer = psm_ros.Odometer(model)
    planner = psm_ros.Planner(model, live, **options)
    command, rows, rested = np.zeros(2), [], 0
    for step in range(steps):
        readings = robot.step(command)[: len(model.observation_names)]
        live.update(command, command if blind else readings)
        odometer.update(live)
        if step >= model.window:
            command = planner.act(route, command, pose=robot.pose if true_pose else odometer.pose)
        rows.append([*robot.pose, *command])
        if (rested := rested + planner.reached) > 20:
            break
    return *np.split(np.array(rows), [3], 1), planner.reached


def pendulum_model(steps=3000, seed=0, **options):
    """Gymnasium's pendulum under smooth random torques, from random states."""
    task = gymnasium.make("Pendulum-v1")
    explorer = Explorer(TORQUE, seed=seed)
    observations, actions = np.zeros((steps // 200, 200, 3)), np.zeros((steps // 200, 200, 1))
    for episode, (seen, sent) in enumerate(zip(observations, actions, strict=True)):
        task.reset(seed=1000 * seed + episode)
        for step in range(200):
            sent[step] = explorer.act(sent[step - 1])
            seen[step] = task.step(sent[step])[0]
    return psm_ros.fit(list(observations), list(actions), seed=seed, **options)


def swing(model, seed, reference=(1, 0, np.nan), steps=200, **options):
    """The angle from upright in each step, from hanging at rest."""
    task = gymnasium.make("Pendulum-v1").unwrapped
    task.reset(seed=seed)
    task.state = np.array([np.pi + task.np_random.uniform(-0.1, 0.1), 0])
    live = model.filter()
    planner = psm_ros.Planner(model, live, TORQUE, seed=seed, **options)
    torque, angles = np.zeros(1), []
    for _ in range(steps):
        observation = task.step(torque)[0]
        live.update(torque, observation)
        torque = planner.act(reference, torque)
        angles.append(np.arctan2(observation[1], observation[0]))
    return np.array(angles)
