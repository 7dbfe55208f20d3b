# bodqn tune examples/reward.yaml --out runs/roomy
environment:
  reward:
    function: reward.py:roomy
    parameters: {distance: 0.25}  # fixed
space:
  reward.parameters.cost: {low: 0.01, high: 1, log: true}
  reward.collision: [0.5, 3]
  robot.turn_rate: [1, 2]
  learning_rate: [3e-4, 5e-3]
