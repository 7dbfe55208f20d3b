"""What each thread does in a step of a cohort. The formulas are the DQN's own."""

import math
from typing import NamedTuple

import numpy as np

from bodqn_nav.jit import kernel
from bodqn_tuner.agents import dqn, replay
from bodqn_tuner.agents.dqn import ADAM_EPSILON, BETAS
from bodqn_tuner.batched.device import Scratch
from bodqn_tuner.batched.fleet import Fleet, take_action
from bodqn_tuner.sim.interface import STEP
from bodqn_tuner.sim.rng import uniform
from bodqn_tuner.sim.task import RUNNING, TIMEOUT

_RATES = ("learning_rate", "discount", "exploration", "final_exploration", "exploration_share", "averaging")
_COUNTS = ("batch_size", "n_step", "target_period", "double", "anneal")
SETTINGS = (*_RATES, *_COUNTS)
TRIAL = np.dtype(
    [(name, "f8") for name in _RATES]
    + [(name, "i8") for name in (*_COUNTS, "ring", "steps", "updates")]  # `steps` counts those of all robots as one
    + [(name, "f4") for name in ("step_size", "correction", "share", "copies")]  # for this update
)

_epsilon_at, _rate_at, _average_share = map(kernel, (dqn.epsilon_at, dqn.rate_at, dqn.average_share))


class Learning(NamedTuple):
    """Each has a row for each trial. B is the largest batch, and R the number of robots."""

    trials: np.ndarray
    progress: np.ndarray
    """One value, for all."""
    inputs: np.ndarray
    """B sampled observations, the R robots', and the B that followed the sampled ones."""
    values: np.ndarray
    """The network's, for each input."""
    next_values: np.ndarray
    samples: np.ndarray
    """Shape (trials, B, 3): action, return and discount."""
    slope: np.ndarray
    replay: np.ndarray
    draws: np.ndarray
    explorers: np.ndarray
    unfinished: np.ndarray
    """Shape (trials, R, 2): each episode's reward and length so far."""
    log: np.ndarray
    """Shape (trials, a ring of steps, R, 2): the same, where an episode ended."""


class Weights(NamedTuple):
    """Those of one group of networks, each of shape (trials, parameters)."""

    trials: np.ndarray
    first: int
    online: np.ndarray
    gradient: np.ndarray
    target: np.ndarray
    average: np.ndarray
    first_moment: np.ndarray
    second_moment: np.ndarray


@kernel
def sample(t: int, i: int, data: Learning, _: Scratch) -> None:
    trial, inputs = data.trials[t], data.inputs[t]
    if i < trial.batch_size:
        rows, following = data.replay[t, :, : trial.ring], inputs[len(inputs) - data.samples.shape[1] + i]
        drawn = replay.sample_one(rows, trial.steps, data.draws[t, i], trial.n_step, inputs[i], following)
        data.samples[t, i, 0], data.samples[t, i, 1], data.samples[t, i, 2] = drawn


@kernel
def explore(t: int, i: int, both: tuple[Learning, Fleet], scratch: Scratch) -> None:
    data, fleet = both
    trial, episode, row = data.trials[t], fleet.episodes[t, i], data.samples.shape[1] + i
    luck, restarting = uniform(data.explorers[t, i], 0.0, 1.0), episode.outcome != RUNNING
    action = dqn.epsilon_greedy(data.values[t, row], _epsilon_at(trial, data.progress[0]), luck)
    reward = take_action(fleet, t, i, action, True, data.inputs[t, row], scratch)
    goes_on = episode.outcome == RUNNING or episode.outcome == TIMEOUT
    discount = trial.discount ** (fleet.bodies[t, i].period / STEP) if goes_on else 0.0
    replay.add_one(
        data.replay[t, i, : trial.ring], trial.steps, action, reward, discount, restarting, data.inputs[t, row]
    )

    own, logged = data.unfinished[t, i], data.log[t, trial.steps % data.log.shape[1], i]
    own[0], own[1] = own[0] + reward, own[1] + (not restarting)
    if episode.outcome != RUNNING:
        logged[0], logged[1], own[0], own[1] = own[0], own[1], 0.0, 0.0


@kernel
def slope(t: int, i: int, data: Learning, _: Scratch) -> None:
    trial, values, following, drawn = data.trials[t], data.values[t], data.next_values[t, i], data.samples[t, i]
    if i < trial.batch_size:
        preferences = values[len(values) - data.samples.shape[1] + i] if trial.double else following
        target = dqn.target_of(drawn[1], drawn[2], preferences, following)
        dqn.huber_slope(values[i], int(drawn[0]), target, trial.batch_size, data.slope[t, i])


@kernel
def count(t: int, i: int, data: Learning, _: Scratch) -> None:
    trial = data.trials[t]
    trial.steps += 1
    trial.updates += 1
    trial.step_size = _rate_at(trial, data.progress[0]) / (1 - BETAS[0] ** trial.updates)
    trial.correction = 1 / math.sqrt(1 - BETAS[1] ** trial.updates)
    trial.share, trial.copies = _average_share(trial, trial.updates), trial.updates % trial.target_period == 0


@kernel
def update(t: int, i: int, w: Weights, _: Scratch) -> None:
    """Adam, the target's copy and the running mean, in one pass over the memory."""
    trial, gradient = w.trials[w.first + t], w.gradient[t, i]
    first = w.first_moment[t, i] + np.float32(1 - BETAS[0]) * (gradient - w.first_moment[t, i])
    second = w.second_moment[t, i] + np.float32(1 - BETAS[1]) * (gradient * gradient - w.second_moment[t, i])
    weight = w.online[t, i] - trial.step_size * first / (
        math.sqrt(second) * trial.correction + np.float32(ADAM_EPSILON)
    )
    w.first_moment[t, i], w.second_moment[t, i], w.online[t, i] = first, second, weight
    if trial.copies:
        w.target[t, i] = weight
    if trial.share:
        w.average[t, i] += trial.share * (weight - w.average[t, i])


class Playing(NamedTuple):
    fleet: Fleet
    inputs: np.ndarray
    values: np.ndarray
    running: np.ndarray


@kernel
def play(t: int, i: int, data: Playing, scratch: Scratch) -> None:
    if data.running[t, i]:
        take_action(data.fleet, t, i, dqn.best(data.values[t, i]), False, data.inputs[t, i], scratch)
        data.running[t, i] = data.fleet.episodes[t, i].outcome == RUNNING
