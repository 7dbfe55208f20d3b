import gymnasium
import numpy as np
import pytest

from bodqn_tuner.agents.learner import Experience
from bodqn_tuner.agents.q_learning import QLearning, epsilon_greedy_chances
from bodqn_tuner.agents.settings import QLearningSettings


def make(name="FrozenLake-v1", arguments=None, **settings):
    env = gymnasium.make_vec(name, vectorization_mode="sync", **arguments or {})
    return QLearning(Experience(env, seed=0), QLearningSettings(**settings), seed=0)


@pytest.mark.parametrize(
    ("repeated", "chance", "following", "expected"),
    [
        (False, 0.25, 1, 0.5 * 2 + 0.5 * (1 + 0.9 * 10)),
        (False, 0.25, None, 0.5 * 2 + 0.5 * 1),
        (True, 1.0, 1, 6.0),
        (True, 0.5, 1, 0.25 * 2 + 0.75 * 10),
        (True, 0.25, 1, 2 / 16 + 15 / 16 * 10),
    ],
)
def test_the_updates_worked_out_by_hand(repeated, chance, following, expected):
    learner = make(learning_rate=0.5, discount=0.9, repeated=repeated)
    learner.table[0, 2], learner.table[1] = 2, (3, 10, -20, 0)
    learner.update(0, 2, chance, 1.0, following)
    assert learner.table[0].tolist() == pytest.approx([0, 0, expected, 0])


@pytest.mark.parametrize("times", [2, 3, 10])
def test_a_repeated_update_is_the_plain_one_made_1_over_p_times(times):
    plain, repeated = make(learning_rate=0.3), make(learning_rate=0.3, repeated=True)
    for _ in range(times):
        plain.update(0, 0, 1 / times, 5.0, None)
    repeated.update(0, 0, 1 / times, 5.0, None)
    np.testing.assert_allclose(repeated.table, plain.table)


def test_equally_good_actions_share_the_greedy_chance():
    chances = epsilon_greedy_chances(np.array([[0, 1, 0, 0], [2, 2, 0, 1], [0, 0, 0, 0]]), 0.4)
    np.testing.assert_allclose(chances, [[0.1, 0.7, 0.1, 0.1], [0.4, 0.4, 0.1, 0.1], [0.25] * 4])


def test_a_step_updates_with_the_chance_of_the_action_that_it_drew():
    learner, drawn = make(exploration=0.4), []
    learner.table[:, 1] = 1
    learner.update = lambda state, action, chance, *_: drawn.append((action, chance))
    for _ in range(2000):
        learner.step(0.0)
    assert sorted(set(drawn)) == [(0, 0.1), (1, pytest.approx(0.7)), (2, 0.1), (3, 0.1)]
    np.testing.assert_allclose(np.bincount([action for action, _ in drawn]) / 2000, [0.1, 0.7, 0.1, 0.1], atol=0.03)


@pytest.mark.parametrize("repeated", [False, True])
def test_it_learns_exact_values_though_episodes_time_out(repeated):
    arguments = {"desc": ["SFFG"], "is_slippery": False, "max_episode_steps": 3}
    learner = make(arguments=arguments, learning_rate=0.5, discount=0.8, exploration=1, repeated=repeated)
    for _ in range(6000):
        learner.step(0.0)
    np.testing.assert_allclose(learner.table.max(1), [0.64, 0.8, 1, 0], atol=1e-3)
    np.testing.assert_allclose(learner.table[2, 1], 0.8, atol=1e-3)  # a step that always ends in a timeout


def test_a_tuple_of_discrete_observations_is_one_state():
    learner = make("Blackjack-v1")
    learner.table[(20 * 11 + 3) * 2 + 1] = (0, 1)
    assert learner.act((np.array([20, 20]), np.array([3, 3]), np.array([1, 0]))).tolist() == [1, 0]
