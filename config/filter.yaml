# Settings of the filter node, at their defaults. Copy this file, edit it, and pass it as
#   ros2 launch psm_ros filter.launch.py model:=robot.psm params_file:=my_filter.yaml
# Launch arguments that you give take precedence over it.
/**:
  ros__parameters:
    # Where the filter runs: cpu, cuda or cuda:N. auto times both, and takes the faster.
    device: cpu

    # Steps ahead in each published prediction, up to 1000; 0 is the model's horizon.
    prediction_steps: 0

    # The surprise score above which /diagnostics warns. Normal behaviour passes a score s in
    # about one step of 10^s.
    surprise_threshold: 5.0

    # true publishes the transform from odom to base_link. Another node usually owns it.
    publish_tf: false

    # For how many seconds odometry goes on without a reading of the velocity.
    max_silence_s: 10.0

    # A file in which the slow states, such as a load, are kept from one run to the next.
    state_file: ""

    # true keeps learning from the last two minutes, in a second process. The model file is never
    # changed.
    adapt: false

    # false leaves the node unconfigured, for a lifecycle manager to bring up.
    autostart: true

    # true starts without a model, and waits for the ~/load service to bring one.
    wait_for_model: false

    # Inputs are best effort, which hears any publisher. To change one, use its full name after
    # remapping:
    # qos_overrides:
    #   /imu:
    #     subscription:
    #       reliability: reliable
    #       depth: 10
