<mujoco model="geared servo">
  <!-- A speed-controlled motor that answers with a lag of 0.1 s, and turns a weighted arm through
       gears with 0.06 rad of backlash. -->
  <compiler angle="radian"/>
  <option timestep="0.002" integrator="implicitfast"/>
  <default>
    <joint type="hinge" axis="0 1 0"/>
    <geom contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <body name="motor" pos="0 0.05 1">
      <joint name="motor" armature="0.01" frictionloss="0.05"/>
      <geom type="sphere" size="0.04" mass="0.2"/>
    </body>
    <body name="arm" pos="0 0 1">
      <joint name="arm" damping="0.05" frictionloss="0.05"/>
      <geom type="capsule" fromto="0 0 0 0 0 -0.25" size="0.02" mass="0.4"/>
    </body>
  </worldbody>
  <tendon>
    <fixed name="backlash" limited="true" range="-0.03 0.03">
      <joint joint="arm" coef="1"/>
      <joint joint="motor" coef="-1"/>
    </fixed>
  </tendon>
  <actuator>
    <general name="motor" joint="motor" ctrlrange="-4 4" dyntype="filterexact" dynprm="0.1"
             gainprm="0.6" biastype="affine" biasprm="0 0 -0.6"/>
  </actuator>
  <sensor>
    <jointpos joint="arm" noise="0.001"/>
    <jointvel joint="arm" noise="0.02"/>
    <jointpos joint="motor" noise="0.001"/>
    <jointvel joint="motor" noise="0.02"/>
  </sensor>
</mujoco>
