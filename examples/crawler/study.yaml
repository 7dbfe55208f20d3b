# bodqn tune examples/crawler/study.yaml --out runs/crawler
environment:
  id: crawler.py:Crawler
  max_episode_steps: 20_000
  validation_episodes: 1
learner: q-learning
method: grid
space:  # every value in the paper's table
  exploration: {levels: [0.4, 0.5, 0.6]}
  discount: {levels: [0.6, 0.7, 0.8, 0.9]}
  learning_rate: {levels: [0.1, 0.3, 0.7, 0.8, 0.9]}
  repeated: [false, true]
seeds: 5
objective: reward_per_step  # the speed over one crossing, made while it learns
trial: {episodes: 1}
final: {episodes: 1}
test_episodes: 1
