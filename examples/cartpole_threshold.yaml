# bodqn compare examples/cartpole_threshold.yaml --out runs/threshold --methods bo,multi-fidelity
environment: {id: CartPole-v1}
learner: {name: ppo, rollout: 512}
objective: time_to_threshold
threshold: 350
trial: {steps: 10_000}
final: {steps: 10_000}
minutes: 3
finalists: 1
