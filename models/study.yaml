# The study behind the shipped policies. Its final training is several times as long as that of a ten-minute study,
# which pays only with a lower learning rate and a larger replay buffer than short trials would choose.
minutes: 15
trials: 12
initial_trials: 5
try_defaults: false
trial: {steps: 2500000}
finalists: 2
confirmations: 1
final: {steps: 70000000}
baseline: false
environment:
  robots: 256
  worlds: 8000
learner:
  replay_size: 4000000
  batch_size: 128
  depth: 3
space:
  learning_rate: [2e-4, 6e-4]
  discount: [0.95, 0.98]
  target_period: [200, 800]
  width: [96, 144]
