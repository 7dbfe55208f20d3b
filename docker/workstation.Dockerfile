# Everything, with Gazebo and RViz. Build it from the repository's top.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /opt/bodqn

# Humble's own Gazebo has no Python bindings, so there Harmonic comes from Gazebo's archive.
# These archives keep only the newest version of a package, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN gazebo=("ros-${ROS_DISTRO}-gz-sim-vendor") \
    && if [ "${ROS_DISTRO}" = humble ]; then \
        gazebo=(gz-harmonic python3-gz-sim8 python3-gz-transport13 python3-gz-msgs10) \
        && curl --fail --silent --location --output /usr/share/keyrings/gazebo.gpg \
            https://packages.osrfoundation.org/gazebo.gpg \
        && echo "deb [signed-by=/usr/share/keyrings/gazebo.gpg]" \
            "https://packages.osrfoundation.org/gazebo/ubuntu-stable jammy main" > /etc/apt/sources.list.d/gazebo.list; \
    fi \
    && apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv libegl-mesa0 libgl1-mesa-dri \
        "ros-${ROS_DISTRO}-nav2-msgs" "ros-${ROS_DISTRO}-rviz2" "${gazebo[@]}" \
    && rm -rf /var/lib/apt/lists/*

COPY . .
# hadolint ignore=SC1090
RUN source "/opt/ros/${ROS_DISTRO}/setup.bash" && PIP_NO_CACHE_DIR=1 make ros

ENV PATH="${PATH}:/opt/bodqn/.venv-ros/bin"
WORKDIR /work
ENTRYPOINT ["/opt/bodqn/docker/entrypoint"]
CMD ["bash"]
STOPSIGNAL SIGINT
