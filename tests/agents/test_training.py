import io
from dataclasses import replace

import numpy as np
import pytest

from bodqn_nav.errors import InputError
from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.agents import checkpoint, training
from bodqn_tuner.agents.learner import Episode
from bodqn_tuner.agents.scores import episodes_to_convergence, training_scores
from bodqn_tuner.agents.settings import for_longer_training
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.config import TrainConfig, TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.evaluation.evaluate import BARE, drive, scores_of
from bodqn_tuner.search.methods import RUNGS
from bodqn_tuner.sim.interface import STEP
from bodqn_tuner.sim.task import time_limit
from bodqn_tuner.study.trial import Budget
from bodqn_tuner.worlds.places import TASK_PATHS

SMALL = TrainConfig(environment={"worlds": 16, "robots": 16}, learner={"width": 32, "replay_size": 2000})


def small_trial(seed=0, **changes):
    return replace(SMALL.make_trial(changes, seed, Budget(steps=8000)), keep=True)


def weights(result):
    return np.load(io.BytesIO(result.checkpoint))["learner/network"].tobytes()


def test_the_dqn_learns_to_navigate_and_its_export_does_so_through_the_navigator():
    config = TrainConfig(environment={"worlds": 200})
    result = run_trial(replace(config.make_trial({}, 0, Budget(steps=800_000)), keep=True))
    assert result.curves["success_rate"][0][1] < 0.4
    assert result.scores["success_rate"] > 0.7
    driven = drive(PolicyFile(result.policy, "trained"), config.environment.places(), 20, BARE)
    assert scores_of(driven)["success_rate"] > 0.65


def test_the_same_seed_gives_the_same_policy():
    first, again, other = (run_trial(small_trial(seed)) for seed in (1, 1, 2))
    assert first.policy == again.policy
    assert weights(first) == weights(again) != weights(other)


def test_resuming_from_any_checkpoint_gives_the_same_policy(monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_PERIOD", 0.0)
    saved = []
    whole = run_trial(small_trial(), lambda progress: saved.append(progress.checkpoint))
    for content in (saved[0], saved[5], saved[-1]):
        resumed = run_trial(replace(small_trial(), checkpoint=content))
        assert (resumed.policy, weights(resumed)) == (whole.policy, weights(whole))


def test_a_trial_that_pauses_at_each_rung_ends_as_one_that_does_not():
    trial, saved, sizes = replace(small_trial(replay_size=100_000), keep=False), None, []
    for rung in RUNGS:
        result = run_trial(replace(trial, until=rung, checkpoint=saved))
        saved, sizes = result.checkpoint, [*sizes, len(result.checkpoint or b"")]
        assert result.steps == pytest.approx(8000 * rung, abs=16)
    whole = run_trial(trial)
    assert (result.scores, result.curves) == (whole.scores, whole.curves)
    assert sizes[0] < sizes[1] < 400_000  # the empty part of the replay buffer is left out


def test_a_trial_stops_at_its_threshold():
    trial = replace(small_trial(), keep=False)
    early, never = (run_trial(replace(trial, threshold=threshold)) for threshold in (-1.0, 2.0))
    assert (early.steps, early.scores["seconds_to_threshold"]) == (400, early.seconds)
    assert (never.steps, "seconds_to_threshold" in never.scores) == (8000, False)


def test_a_trial_that_diverges_says_so():
    assert "diverged" in run_trial(replace(small_trial(learning_rate=1e30), keep=False)).failure


def test_the_time_cap_ends_a_trial():
    result = run_trial(SMALL.make_trial({}, 0, Budget(steps=10**11, seconds=0.3)))
    assert result.seconds >= 0.3
    assert "validation" in result.scores


def test_a_checkpoint_that_is_damaged_pickled_or_later_is_refused(monkeypatch):
    pickled = io.BytesIO()
    np.savez(pickled, header=np.array([{}], object))
    for content in (b"", b"junk", checkpoint.save({}, {})[:-30], pickled.getvalue()):
        with pytest.raises(InputError, match="damaged"):
            run_trial(replace(small_trial(), checkpoint=content))
    with monkeypatch.context() as later:
        later.setattr(checkpoint, "FORMAT_VERSION", 99)
        content = checkpoint.save({}, {})
    with pytest.raises(InputError, match="later bodqn"):
        checkpoint.read_header(content)


def test_the_paper_preset_is_the_papers_protocol():
    config = load(TuneConfig, None, {"environment": {"worlds": 4}}, "paper")
    assert (config.environment.robots, config.environment.profile().turn_speed) == (1, 0)
    assert (config.learner.double, config.learner.n_step) == (False, 1)
    assert (config.trial.episodes, config.trial.steps, config.objective) == (200, None, "training_reward")
    result = run_trial(config.make_trial({"width": 16}, 0, Budget(episodes=3)))
    rewards = [reward for _, reward in result.curves["training_reward"]]
    assert (len(rewards), result.scores["training_reward"]) == (3, pytest.approx(np.mean(rewards), abs=1e-3))


def test_under_the_papers_objective_no_timeout_costs_as_much_as_a_crash():
    environment = load(TuneConfig, None, {}, "paper").environment
    reward, steps = environment.reward, time_limit(TASK_PATHS[1], environment.robot.speed) / STEP
    assert steps * (reward.time + reward.idle + reward.near_miss + 2 * reward.jerk) < reward.collision


def test_the_papers_two_measures_worked_out_by_hand():
    rewards = [0.0] * 50 + [1.0] * 50
    scores = training_scores([Episode(0, reward, 4) for reward in rewards[:60]])
    assert (scores["training_reward"], scores["reward_per_step"]) == (0.5, 0.125)
    assert episodes_to_convergence([0.01] * 50 + [1.0] * 50) == 69  # 19 of the last 20 make 0.95
    assert episodes_to_convergence(rewards[:75]) is None


def test_only_searched_settings_are_adjusted_for_a_longer_training():
    found = {"learning_rate": 0.003, "replay_size": 10_000, "width": 64}
    assert for_longer_training(found, 27) == {
        "learning_rate": pytest.approx(0.001),
        "replay_size": 270_000,
        "width": 64,
    }
    assert for_longer_training({"replay_size": 5_000_000}, 27) == {"replay_size": 5_000_000}
    assert for_longer_training(found, 0.5) == found
