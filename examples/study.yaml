# bodqn tune examples/study.yaml --out runs/mine
minutes: 20
trials: 80
environment:
  robot: robot.yaml  # paths are relative to this file
  world: world.yaml
learner:
  depth: 3  # fixed
space:  # searched
  learning_rate: [1e-4, 5e-3]
  discount: [0.93, 0.99]
  target_period: [50, 2000]
  width: [64, 256]
