cmake_minimum_required(VERSION 3.16)
project(bodqn_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/RunTrial.action
  msg/Action.msg
  msg/GoalEvent.msg
  msg/Parcel.msg
  msg/State.msg
  msg/Status.msg
  msg/Step.msg
  msg/StudyStatus.msg
  msg/Waypoint.msg
  DEPENDENCIES std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
