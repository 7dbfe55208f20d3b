# bodqn compare examples/cartpole.yaml --out runs/cartpole --methods bo,multi-fidelity
environment: {id: CartPole-v1}
learner: {name: ppo, rollout: 512}  # short, so that a ninth of a trial holds two updates
space:
  learning_rate: [1e-5, 1e-2]
  discount: [0.9, 0.999]
  gae_lambda: [0.8, 1]
trial: {steps: 10_000}
final: {steps: 10_000}
minutes: 3
finalists: 1
