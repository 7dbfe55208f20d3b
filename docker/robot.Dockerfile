# The stack for the robot's own computer, with no simulator and no PyTorch. Build it from the repository's top.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /opt/bodqn

# ROS's archive keeps only the newest version of a package, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv "ros-${ROS_DISTRO}-nav2-msgs" \
    && rm -rf /var/lib/apt/lists/*

COPY . .
# hadolint ignore=SC1090
RUN source "/opt/ros/${ROS_DISTRO}/setup.bash" && PIP_NO_CACHE_DIR=1 make robot

ENTRYPOINT ["/opt/bodqn/docker/entrypoint"]
CMD ["ros2", "launch", "bodqn_nav", "turtlebot3_real.launch.py"]
# On this signal `ros2 launch` ends its nodes in order, and `motion` stops the base.
STOPSIGNAL SIGINT
