environment: {worlds: 4, robots: 8, tasks: [dynamic_agents]}
learner: {depth: 1, width: 8, replay_size: 1000}
space: {learning_rate: [1e-4, 1e-2]}
method: tpe
trials: 3
trial: {steps: 1800}
finalists: 2
confirmations: 1
final: {steps: 1200}
test_episodes: 1
