# Settings of the policy node, at their defaults. Copy this file, edit it, and pass it as
#   ros2 launch psm_ros policy.launch.py model:=robot.psm params_file:=my_policy.yaml
# Launch arguments that you give take precedence over it.
/**:
  ros__parameters:
    # A second above this surprise score disarms the node.
    surprise_threshold: 5.0

    # Plans that the planner draws in each step, and their length. With 0 it takes 1000 plans of
    # 50 steps, or as many as fit into 40% of the period.
    samples: 0
    steps: 0

    # limits: ["/odom/linear.x=-0.1..0.3"]   # on readings and targets
    # costs: ["my_costs:keep_out=10"]        # that add to every goal
    # goal_costs: ["my_costs:upright"]       # that a goal may name

    # Where a model runs: cpu, cuda or cuda:N. auto times one step on both, and takes the faster.
    device: cpu

    # Of the exploration.
    seed: 0

    # Each of these is one value, or one for each command in the model's order.
    # command_min: [-0.2, -1.0]   # by default the least in training
    # command_max: [0.5, 1.0]     # by default the greatest in training
    # max_rate: [1.0, 4.0]        # in the command's units a second; by default as in training
    # safe_effort: 0.0            # needed if any command is an effort
