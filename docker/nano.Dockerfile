# The policy node alone, for a Jetson Nano with JetPack 4.6.1 or later. Run it with `--runtime nvidia`, which
# mounts the host's TensorRT. It uses no apt, whose ROS key in this base image has expired.
FROM dustynv/ros:humble-ros-base-l4t-r32.7.1
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /opt/bodqn/ros2_ws

# The base image prefers Cyclone DDS, and the other computers have ROS's default.
ENV RMW_IMPLEMENTATION=rmw_fastrtps_cpp XDG_CACHE_HOME=/cache
COPY docker/nano.txt /opt/bodqn/docker/
RUN python3 -m pip install --no-cache-dir --only-binary :all: --requirement /opt/bodqn/docker/nano.txt

COPY . /opt/bodqn
# Humble's message code needs a newer compiler than Ubuntu 18.04's default; the base image was built with this one.
# hadolint ignore=SC1091
RUN . /opt/ros/humble/install/setup.bash \
    && CC=gcc-8 CXX=g++-8 colcon build --base-paths src/bodqn_msgs src/bodqn_nav

# An engine takes a while to build, so the cache outlives the container.
VOLUME /cache
ENTRYPOINT ["/opt/bodqn/docker/entrypoint"]
CMD ["ros2", "launch", "bodqn_nav", "policy.launch.py"]
STOPSIGNAL SIGINT
