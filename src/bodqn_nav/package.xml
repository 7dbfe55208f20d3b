<?xml version="1.0"?>
<package format="3">
  <name>bodqn_nav</name>
  <version>0.1.0</version>
  <description>Drives a TurtleBot3 to a goal with a lidar DQN</description>
  <maintainer email="bodqn@example.invalid">The bodqn project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>bodqn_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- The rest comes from pip, through 'make robot': rosdep's pip keys fail under PEP 668. -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
