<mujoco model="demo arm">
  <!-- Two hanging links on soft position servos with dry friction, an IMU on the forearm, and a camera. -->
  <!-- The massless geoms are covers, which only the camera notices. -->
  <compiler angle="radian"/>
  <option timestep="0.002"/>
  <default>
    <joint type="hinge" axis="0 1 0" armature="0.002"/>
    <geom type="capsule" size="0.02" contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <camera name="camera" pos="0 -1.3 0.82" xyaxes="1 0 0 0 0 1" fovy="42"/>
    <body name="upper_arm" pos="0 0 1">
      <joint name="shoulder" damping="0.25" frictionloss="0.05"/>
      <geom fromto="0 0 0 0 0 -0.3" mass="0.6"/>
      <geom fromto="0 0 0 0 0 -0.3" mass="0" size="0.045" rgba="0.3 0.5 0.9 1"/>
      <body name="forearm" pos="0 0 -0.3">
        <joint name="elbow" axis="0.6 0.8 0" damping="0.06" frictionloss="0.02"/>
        <geom fromto="0 0 0 0 0 -0.25" mass="0.4"/>
        <geom fromto="0 0 0 0 0 -0.25" mass="0" size="0.04" rgba="1 0.85 0.4 1"/>
        <site name="imu" pos="0 0 -0.2"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="shoulder" joint="shoulder" kp="5" ctrlrange="-2 2"/>
    <position name="elbow" joint="elbow" kp="1.2" ctrlrange="-2 2"/>
  </actuator>
  <sensor>
    <gyro name="gyro" site="imu" noise="0.01"/>
    <accelerometer name="accelerometer" site="imu" noise="0.05"/>
    <jointpos joint="shoulder" noise="0.002"/>
    <jointpos joint="elbow" noise="0.002"/>
    <jointvel joint="shoulder" noise="0.03"/>
    <jointvel joint="elbow" noise="0.03"/>
  </sensor>
</mujoco>
