# bodqn tune examples/grid_world/study.yaml --out runs/grid && python examples/grid_world/show.py runs/grid
environment:
  id: grid_world.py:GridWorld
  files: {map: maze.txt, legend: legend.json}
  max_episode_steps: 100
  validation_episodes: 1
learner:  # plain DQN
  {learning_rate: 1e-3, exploration: 1, final_exploration: 0.01, depth: 2, width: 64, target_period: 100,
   double: false, n_step: 1, anneal: false, averaging: 1}
method: one-at-a-time
space:  # the five experiments, in the paper's order
  batch_size: {levels: [32, 64, 128], default: 32}
  discount: {levels: [0.1, 0.25, 0.5, 0.99], default: 0.99}
  replay_size: {levels: [128, 256, 512, 1024, 2048, 4096], default: 1024}
  arguments.vision: {levels: [1, 2, 3]}
  arguments.crumb: {levels: [0, 1, 2], default: 0}  # none, outside the corridor, inside it
seeds: 5
objective: reward_per_step
trial: {steps: 10_000}
final: {steps: 10_000}
finalists: 1
test_episodes: 1
minutes: 20
