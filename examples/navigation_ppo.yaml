# bodqn tune examples/navigation_ppo.yaml --out runs/ppo
learner: ppo
minutes: 20
