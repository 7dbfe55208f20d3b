import gymnasium
import numpy as np
import pytest
import torch

from bodqn_tuner.agents.dqn import Dqn, epsilon_greedy, huber_slope, target_of
from bodqn_tuner.agents.learner import Experience
from bodqn_tuner.agents.network import Network, Pass, views
from bodqn_tuner.agents.replay import Batch, Replay
from bodqn_tuner.agents.settings import PLAIN_DQN, DqnSettings
from bodqn_tuner.sim.rng import streams


class Corridor(gymnasium.Env):
    """Four cells. Action 1 moves on, and pays 1 at the end; action 0 stays."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1, (4,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = self.np_random.integers(4)
        return np.eye(5, 4, dtype=np.float32)[self.cell], {}

    def step(self, action):
        self.cell += action
        return np.eye(5, 4, dtype=np.float32)[self.cell], float(self.cell == 4), self.cell == 4, False, {}


def empty_batch(size, inputs=1):
    observations, following = np.zeros((2, size, inputs), np.float32)
    return Batch(observations, np.zeros(size, int), *np.zeros((2, size), np.float32), following)


@pytest.mark.parametrize("variant", [PLAIN_DQN, {"n_step": 1}], ids=["plain", "double"])
def test_it_learns_the_exact_values_of_a_corridor_whose_episodes_time_out(variant):
    env = gymnasium.vector.SyncVectorEnv([lambda: gymnasium.wrappers.TimeLimit(Corridor(), 2)] * 4)
    settings = DqnSettings(discount=0.8, target_period=30, depth=1, width=32, batch_size=64, **variant)
    learner = Dqn(Experience(env, seed=0), settings, seed=0)
    for step in range(1500):
        learner.step(step / 1500)
    moving = 0.8 ** np.array([3, 2, 1, 0])
    np.testing.assert_allclose(learner.policy()(torch.eye(4)), np.column_stack([0.8 * moving, moving]), atol=0.02)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.08)])
@pytest.mark.parametrize("sizes", [(12, 32, 4), (5, 96, 96, 96, 3)])
def test_the_backward_pass_agrees_with_autograd(sizes, dtype, tolerance):
    generator, network = torch.Generator().manual_seed(0), Network(sizes, dtype)
    network.initialise(generator)
    inputs, slope = torch.randn(80, sizes[0], generator=generator), torch.randn(64, sizes[-1], generator=generator)
    ours = Pass(network, inputs, learning_rows=64)
    outputs = ours.forward()
    ours.backward(slope)

    parameters, expected = network.parameters.clone().requires_grad_(), inputs
    for index, (weight, bias) in enumerate(views(sizes, parameters)):
        expected = (expected.relu() if index else expected) @ weight + bias
    (expected[:64] * slope).sum().backward()
    assert (outputs - expected).norm() <= tolerance * expected.norm()
    assert (ours.gradient - parameters.grad).norm() <= tolerance * parameters.grad.norm()


def test_the_double_target_and_the_huber_slope_worked_out_by_hand():
    values, preferences, next_values, slope = np.float32([[9, 2.4], [1, 0], [2, 8], [1, 1]])
    assert target_of(1.0, 0.5, preferences, next_values) == 2
    assert huber_slope(values, 1, 2.0, 2, slope) == pytest.approx(0.4)
    np.testing.assert_allclose(slope, [0, 0.2], atol=1e-6)
    assert huber_slope(values, 0, 14.0, 2, slope) == 5
    assert slope.tolist() == [-0.5, 0]


def test_exploration_is_uniform_at_its_rate():
    actions = [epsilon_greedy(np.float32([0, 0, 1, 0]), 0.4, (i + 0.5) / 1000) for i in range(1000)]
    assert np.bincount(actions).tolist() == [100, 100, 700, 100]


def test_n_step_returns_stop_at_an_episodes_end_and_at_the_newest_step():
    replay, batch = Replay(7, 1, 1, streams(np.random.default_rng(0), 200)), empty_batch(200)
    replay.begin(np.zeros((1, 1), np.float32))
    # Step i leads from observation i to i + 1 and pays i. Step 4 is terminal, and step 7 a timeout.
    for i in range(11):
        arrays = [0], [float(i)], [0.0 if i == 4 else 0.5], [i in (5, 8)], np.float32([[i + 1]])
        replay.add(*map(np.array, arrays))
    replay.sample(3, batch)
    drawn = np.column_stack([batch.observations, batch.returns, batch.discounts, batch.next_observations])
    assert set(map(tuple, drawn.tolist())) == {
        (4, 4, 0, 5),
        (6, 9.5, 0.25, 8),
        (7, 7, 0.5, 8),
        (9, 14, 0.25, 11),
        (10, 10, 0.5, 11),
    }
