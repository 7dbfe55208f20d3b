# bodqn evaluate turtlebot3_burger --world examples/world.yaml --animation world.gif
bounds: [0, 0, 6, 4]  # left, bottom, right, top, in metres
walls:
  - {start: [3, 0], end: [3, 2.8]}
boxes:
  - {centre: [1.2, 2.8], size: [0.8, 0.4], yaw: 0.5}
cylinders:
  - {centre: [4.6, 1.2], radius: 0.2}
movers:
  - {path: [[1.5, 1.0]], heading: 1.0, speed: 0.1}  # roams, and rebounds
  - {path: [[4, 2.2], [5.5, 2.2]], speed: 0.15}  # goes to and fro, come what may
