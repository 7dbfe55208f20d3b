"""bodqn's DQN beside those of Stable-Baselines3 and SBX, on one core, all on bodqn's vector environment."""

import argparse
import math
import time

import numpy as np
import sbx
import stable_baselines3
import torch
from stable_baselines3.common.callbacks import BaseCallback

import common
from bodqn_tuner.agents.dqn import WARM_UP, Dqn
from bodqn_tuner.agents.learner import Experience
from bodqn_tuner.agents.sb3_env import Sb3Env
from bodqn_tuner.agents.settings import PLAIN_DQN, DqnSettings
from bodqn_tuner.cli.display import print_table
from bodqn_tuner.sim.env import make_vector
from bodqn_tuner.sim.task import SUCCESS
from bodqn_tuner.worlds.tasks import TASKS

PEERS = {"Stable-Baselines3": stable_baselines3.DQN, "SBX": sbx.DQN}
LEARNERS = ("bodqn", *PEERS)
BUDGETS = (10_000, 20_000, 40_000)
"""Updates over which the learning rate and epsilon fall. Each learner gets the shortest with which it succeeds."""


class EachStep(BaseCallback):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def _on_step(self):
        return self.function(self.n_calls, lambda seen: self.model.predict(seen, deterministic=True)[0])


def train(name, robots, settings, updates, seed, watch):
    """Train for as long as `watch(update, policy)` returns true."""
    env = Experience(make_vector(robots, randomise=False), seed)  # the peers cannot discount by a step's length
    if name == "bodqn":
        learner = Dqn(env, settings, seed)
        for update in range(1, updates + 1):
            learner.step(update / updates)
            if not watch(update, learner.act):
                break
        return
    rate = settings.learning_rate
    model = PEERS[name](
        "MlpPolicy",
        Sb3Env(env),
        learning_rate=(lambda left: rate * left) if settings.anneal else rate,
        buffer_size=settings.replay_size,
        learning_starts=WARM_UP,
        batch_size=settings.batch_size,
        gamma=settings.discount,
        train_freq=1,
        gradient_steps=1,
        n_steps=settings.n_step,
        target_update_interval=settings.target_period * robots,
        exploration_fraction=settings.exploration_share,
        exploration_initial_eps=settings.exploration,
        exploration_final_eps=settings.final_exploration,
        policy_kwargs={"net_arch": [settings.width] * settings.depth},
        seed=seed,
        device="cpu",
    )
    model.learn(updates * robots, EachStep(watch), log_interval=None)


def updates_per_second(name, width, batch_size):
    times, settings = [], DqnSettings(depth=2, width=width, batch_size=batch_size, **PLAIN_DQN)
    train(name, 64, settings, 1300, 0, lambda *_: times.append(time.perf_counter()) or True)
    return 1000 / (times[-1] - times[-1001])  # after the compilers have run


def seconds_to_succeed(name, updates, seed, validation):
    """Return the seconds of training until 90% of the validation episodes succeed, or infinity."""
    spent, resumed, reached = 0.0, math.nan, False

    def watch(update, policy):
        nonlocal spent, resumed, reached
        if update == 20:  # after the compilers have run
            resumed = time.perf_counter()
        if update % (updates // 10) == 0:
            spent += time.perf_counter() - resumed
            reached = np.mean([env.play(policy) == SUCCESS for env in validation]) >= 0.9
            resumed = time.perf_counter()
        return not reached

    train(name, 128, DqnSettings(), updates, seed, watch)
    return spent if reached else math.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    common.use_one_core()
    torch.set_flush_denormal(True)

    rows = []
    for width, batch_size in ((128, 256), (256, 128)):
        rounds = [[updates_per_second(name, width, batch_size) for name in LEARNERS] for _ in range(3)]
        ours, *peers = rates = np.median(rounds, axis=0)
        rows.append([f"2 x {width}, batch {batch_size}", *(f"{r:,.0f}" for r in rates), f"{ours / max(peers):.2f}x"])
    print_table(["updates/s, plain DQN, 64 robots", *LEARNERS, "ratio to the better"], rows)

    validation, rows = [make_vector(250, task, "validation", worlds=250) for task in TASKS], []
    for name in LEARNERS:
        for updates in BUDGETS:
            if (seconds := seconds_to_succeed(name, updates, seed, validation)) < math.inf:
                break
        rows.append([name, f"{updates:,}", f"{seconds:.1f}"])
    print_table([f"to 90% success, seed {seed}", "budget of updates", "seconds"], rows)


if __name__ == "__main__":
    main()
