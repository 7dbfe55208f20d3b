import numpy as np
import pytest

from bodqn_nav.errors import InputError
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.sim.env import make_vector
from bodqn_tuner.study.trial import Budget
from support import ROOT


def config(folder, source, rest=""):
    (folder / "my reward.py").write_bytes(source if isinstance(source, bytes) else source.encode())
    (folder / "study.yaml").write_text(f"environment: {{worlds: 4, reward: {{function: my reward.py:f}}}}\n{rest}")
    return load(TuneConfig, folder / "study.yaml", {})


def test_the_function_gets_the_documented_arrays(tmp_path):
    (tmp_path / "again.py").write_text("""
def reward(s, jerk):
    swing = (s.action != s.last_action) * (1 + (s.action + s.last_action == 3) * (s.action * s.last_action == 2))
    rate = 0.004 + 0.014 * (1 - s.linear / 0.21) + 0.06 * (1 - s.clearance / 0.12).clip(0)
    own = 0.5 * s.progress - rate * s.duration / 0.2 - jerk * swing + 0.4 * s.success - 1.2 * s.collision
    assert s.state.shape == (len(own), 12) and abs(own - s.builtin).max() < 2e-3
    assert (s.angular[s.action == 1] > 0).all()
    return 2 * s.builtin
""")
    reward, rng = {"function": f"{tmp_path}/again.py:reward", "parameters": {"jerk": 0.002}}, np.random.default_rng(0)
    plain, own, ends = make_vector(16, worlds=8), make_vector(16, worlds=8, reward=reward), 0
    plain.reset(seed=0), own.reset(seed=0)
    for actions in rng.choice(4, (300, 16), p=(0.7, 0.1, 0.1, 0.1)):
        _, expected, ended, *_ = plain.step(actions)
        np.testing.assert_allclose(own.step(actions)[1], 2 * expected)
        ends += ended.sum()
    assert ends > 16


def test_a_trial_carries_the_function_with_its_searched_parameter_and_an_edit_is_noticed(tmp_path):
    source = (
        b"\xef\xbb\xbfdef f(steps, pay=5):\r\n    return pay * (steps.collision | steps.timeout | steps.success)\r\n"
    )
    first = config(tmp_path, source, "space: {reward.parameters.pay: [1, 9]}")
    assert first.defaults() == {"reward.parameters.pay": 5}
    edited = config(tmp_path, source.replace(b"pay *", b"-pay *"), "space: {reward.parameters.pay: [1, 9]}")
    assert first.identity() != edited.identity()
    (tmp_path / "my reward.py").unlink()
    result = run_trial(first.make_trial({"reward.parameters.pay": 3.0, "width": 8}, 0, Budget(episodes=5)))
    assert result.scores["training_reward"] == 3


def test_a_function_may_be_named_by_its_module(tmp_path, monkeypatch):
    (tmp_path / "lab_rewards.py").write_text("def f(steps): return steps.duration * 0 + 7")
    monkeypatch.syspath_prepend(tmp_path)
    (env := make_vector(2, worlds=1, reward={"function": "lab_rewards:f"})).reset(seed=0)
    assert env.step(np.zeros(2, int))[1].tolist() == [7, 7]
    with pytest.raises(InputError, match="no such module"):
        make_vector(reward={"function": "lab_reward:f"})


@pytest.mark.parametrize(
    ("source", "rest", "cause"),
    [
        ("def g(s): pass", "", "has no function or class 'f'"),
        ("def f(s:", "", "SyntaxError"),
        ("def f(s):\n  return s.speed", "", "line 2: AttributeError"),
        ("def f(s): return 1.0", "", "one reward for each robot"),
        ("def f(s): return s.builtin * float('nan')", "", "not finite"),
        ("def f(s, pay): return s.builtin", "", "missing 1 required"),
        ("def f(s, pay=1): return s.builtin", "space: {reward.parameters.pa: [0, 1]}", "did you mean 'pay'"),
        ("def f(s): return s.builtin", "space: {reward.goal: [0, 1]}\nobjective: training_reward", "as its objective"),
    ],
)
def test_a_faulty_function_gets_one_line_before_any_trial(tmp_path, source, rest, cause):
    with pytest.raises(InputError, match=cause):
        config(tmp_path, source, rest).check()


def test_the_example_searches_the_reward_and_the_actions():
    example = load(TuneConfig, ROOT / "examples/reward.yaml", {"environment": {"worlds": 2}})
    example.check()
    environment = example.make_trial(example.defaults() | {"robot.turn_rate": 1.1}, 0, example.trial).environment
    assert environment["reward"]["parameters"] == {"distance": 0.25, "cost": 0.1}
    assert (environment["robot"]["turn_rate"], environment["robot"]["speed"]) == (1.1, 0.21)
