# bodqn tune --robot examples/robot.yaml --out runs/my_robot
name: my_robot
radius: 0.18  # of the circle about the axle's centre that holds the whole body, in metres
speed: 0.3  # of the forward action, in m/s
turn_rate: 1.4  # of the two turns, in rad/s
turn_speed: 0.1  # forward speed during a turn
acceleration: 1.0  # the least that it manages when braking, in m/s^2
lidar_x: 0.05  # ahead of the axle
lidar_yaw: 3.1416  # mounted backwards
