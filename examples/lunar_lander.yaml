# bodqn compare examples/lunar_lander.yaml --out runs/lander --methods bo,multi-fidelity
environment: {id: LunarLander-v3, copies: 16}
learner: {name: ppo, batch_size: 256, entropy: 0.01}
space:
  learning_rate: [1e-5, 1e-2]
  discount: [0.9, 0.999]
  gae_lambda: [0.8, 1]
trial: {steps: 250_000}
final: {steps: 250_000}
minutes: 20
finalists: 1
