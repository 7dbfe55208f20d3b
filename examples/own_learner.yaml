# bodqn tune examples/own_learner.yaml --out runs/own
environment: {id: CartPole-v1, copies: 8}
learner: own_learner.py:HillClimber
space:
  spread: {low: 0.01, high: 10, log: true}
trial: {steps: 20_000}
trials: 12
minutes: 2
