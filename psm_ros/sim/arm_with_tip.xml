<mujoco model="demo arm with a tip">
  <include file="arm.xml"/>
  <sensor>
    <framepos name="tip" objtype="site" objname="imu" noise="0.001"/>
  </sensor>
</mujoco>
