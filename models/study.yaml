# The study behind the shipped policies. Its final training is several times as long as that of a ten-minute study,
# which pays only with a lower learning rate and a larger replay buffer than short trials would choose.
# Most bare failures are laps around an obstacle. A random action ends one for free, so little exploration is left,
# and time costs more than by default.
minutes: 12
trials: 10
initial_trials: 5
try_defaults: false
trial: {steps: 2500000}
finalists: 2
confirmations: 1
final: {steps: 55000000}
baseline: false
environment:
  robots: 256
  worlds: 8000
  validation_episodes: 2000
  reward: {time: 0.008, idle: 0.025}
learner:
  replay_size: 4000000
  batch_size: 128
  depth: 3
  final_exploration: 0.003
space:
  learning_rate: [3e-4, 6e-4]
  discount: [0.92, 0.955]
  target_period: [200, 600]
  width: [88, 120]
