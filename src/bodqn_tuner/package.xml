<?xml version="1.0"?>
<package format="3">
  <name>bodqn_tuner</name>
  <version>0.1.0</version>
  <description>Tunes bodqn's policies, and simulates its robot</description>
  <maintainer email="bodqn@example.invalid">The bodqn project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>bodqn_msgs</exec_depend>
  <exec_depend>bodqn_nav</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
