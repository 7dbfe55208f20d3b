# Start one service on each computer, such as: docker compose -f docker/compose.yaml up --build robot
name: bodqn

x-ros: &ros
  network_mode: host
  ipc: host  # for tools such as RViz, which reach nodes on the same computer through shared memory
  init: true
  environment: &environment
    ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-30}
    TURTLEBOT3_MODEL: ${TURTLEBOT3_MODEL:-any}

services:
  robot:
    <<: *ros
    profiles: [robot]
    build: {context: .., dockerfile: docker/robot.Dockerfile, args: {ROS_DISTRO: "${ROS_DISTRO:-jazzy}"}}
    command:
      - ros2
      - launch
      - bodqn_nav
      - turtlebot3_real.launch.py
      - policy:=${POLICY:-shipped}
      - remote_policy:=${REMOTE_POLICY:-false}
    volumes:
      - ../runs:/runs
      - state:/root/.ros  # so that an emergency stop outlives the container

  nano:
    <<: *ros
    profiles: [nano]
    build: {context: .., dockerfile: docker/nano.Dockerfile}
    runtime: nvidia
    command: [ros2, launch, bodqn_nav, policy.launch.py, "policy:=${POLICY:-shipped}"]
    volumes:
      - ../runs:/runs:ro
      - engines:/cache

  workstation:
    <<: *ros
    profiles: [workstation]
    build: {context: .., dockerfile: docker/workstation.Dockerfile, args: {ROS_DISTRO: "${ROS_DISTRO:-jazzy}"}}
    environment:
      <<: *environment
      DISPLAY: ${DISPLAY:-:0}
    volumes:
      - ../runs:/work/runs
      - /tmp/.X11-unix:/tmp/.X11-unix

volumes:
  engines:
  state:
