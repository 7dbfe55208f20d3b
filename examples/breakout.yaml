# bodqn tune examples/breakout.yaml --out runs/breakout
# The paper's study is `trials: 100` with `trial: {episodes: 2500}`, which takes weeks on a CPU.
environment:
  id: ALE/Breakout-v5
  arguments: {frameskip: 1, repeat_action_probability: 0}
  max_episode_steps: 20_000  # frames
  wrappers: [AtariPreprocessing, FrameStackObservation: {stack_size: 4}]  # 84 x 84, grey, every fourth frame
  copies: 4
  validation_episodes: 4
learner: {name: cnn-dqn, decay_steps: 10_000, target_period: 250}
space:  # the defaults, which the untuned run has, are the literature's
  batch_size: [16, 64]
  learning_rate: [1e-5, 1e-3]
  discount: [0.9, 0.999]
  exploration: [0.1, 1]
  decay_start: [0, 5000]
method: random  # fANOVA needs trials all over the space
objective: training_reward
trial: {steps: 15_000}
finalists: 1
stages_end: [0.7, 0.71, 0.97]
test_episodes: 30
minutes: 60
