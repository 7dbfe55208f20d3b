environment: {worlds: 4, robots: 8, tasks: [dynamic_agents]}
learner: {depth: 1, width: 8, replay_size: 1000}
budget: {steps: 3000}
test_episodes: 1
