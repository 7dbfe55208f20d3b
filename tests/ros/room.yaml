bounds: [-2, -2, 4, 2]
cylinders:
  - {centre: [0.6, 0.6], radius: 0.12}
start: [0, 0, 0]
goal: [2, 0]
