"""PPO, and DQN with a CNN, from Stable-Baselines3."""

import copy
import math
import warnings
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, flatdim
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import Logger
from torch import nn

from bodqn_tuner.agents.learner import (
    Arrays,
    Diverged,
    Experience,
    Learner,
    check_memory,
    count_actions,
    is_image,
    refuse,
)
from bodqn_tuner.agents.sb3_env import Sb3Env
from bodqn_tuner.agents.settings import CnnDqnSettings, PpoSettings

MOMENTS = ("exp_avg", "exp_avg_sq")


class _Sb3Learner(Learner):
    model: Any

    def __init__(self, env: Experience, settings: Any, seed: int) -> None:
        super().__init__(env, settings, seed)
        self._seed, self._env = seed, Sb3Env(env)
        torch.distributions.Distribution.set_default_validate_args(False)  # the weights are checked instead

    def _make(self, algorithm: type[PPO | DQN], policy_kwargs: dict[str, Any], **arguments: Any) -> None:
        settings, kind = self.settings, "CnnPolicy" if self._env.has_images else "MlpPolicy"
        self.model = algorithm(
            kind,
            self._env,
            learning_rate=settings.learning_rate,
            gamma=settings.discount,
            batch_size=settings.batch_size,
            policy_kwargs=policy_kwargs,
            seed=self._seed,
            device="cpu",
            **arguments,
        )
        self.model.set_logger(Logger(None, []))
        self.model.policy.to(memory_format=torch.channels_last)  # in which convolutions take a fifth less time

    def _learn(self, steps: int) -> None:
        """Its own schedules would span only this call, so they are replaced."""
        try:
            self.model.learn(steps, reset_num_timesteps=False, log_interval=None)
        except RuntimeError:  # which is how sampling refuses NaN
            self._check_weights()
            raise
        self._check_weights()

    def _check_weights(self) -> None:
        if not math.isfinite(sum(float(weights.detach().square().sum()) for weights in self.model.policy.parameters())):
            raise Diverged(f"the weights diverged after {self.env.steps} steps")

    def act(self, observations: Any) -> np.ndarray:
        return self.model.predict(self._env.see(observations), deterministic=True)[0]

    def _behind(self, extractor: nn.Module, *layers: nn.Module) -> nn.Sequential:
        """Return `layers` behind the features, which take an image's bytes as they are."""
        if not self._env.has_images:
            return nn.Sequential(*layers)
        first, *others = (layer for part in extractor.children() for layer in part.children())
        scaled: Any = copy.deepcopy(first)
        scaled.weight.data /= 255
        return nn.Sequential(scaled, *others, *layers)

    def save(self) -> Arrays:
        policy, states = self.model.policy, self.model.policy.optimizer.state
        learning = [(name, states[weights]) for name, weights in policy.named_parameters() if weights in states]
        moments = {f"{name}:{key}": tensor for name, state in learning for key, tensor in state.items()}
        return {name: tensor.numpy() for name, tensor in (policy.state_dict() | moments).items()}

    def load(self, saved: Arrays) -> None:
        policy = self.model.policy
        policy.load_state_dict({name: torch.tensor(saved[name]) for name in policy.state_dict()})
        for name, weights in policy.named_parameters():
            if f"{name}:step" in saved:  # fused Adam needs its moments to be laid out like the weights
                moments = {
                    key: torch.empty_like(weights).copy_(torch.tensor(saved[f"{name}:{key}"])) for key in MOMENTS
                }
                policy.optimizer.state[weights] = moments | {"step": torch.tensor(saved[f"{name}:step"])}
        self.model.num_timesteps = self.env.steps
        self.model.set_random_seed((self._seed + self.env.steps) % 2**32)


class Ppo(_Sb3Learner):
    """Each `step` is one rollout and its epochs."""

    Settings = PpoSettings

    def __init__(self, env: Experience, settings: PpoSettings, seed: int) -> None:
        actions = env.single_action_space
        if not isinstance(actions, Discrete | MultiDiscrete | MultiBinary | Box):
            raise refuse("ppo", "discrete or continuous actions", actions)
        if isinstance(actions, Box) and not actions.is_bounded():
            raise refuse("ppo", "actions with limits", actions)
        if not env.single_observation_space.is_np_flattenable:
            raise refuse("ppo", "observations of a fixed size", env.single_observation_space)
        super().__init__(env, settings, seed)
        steps = max(settings.rollout // env.num_envs, 2)
        # Equal batches: a short last one would weigh its few samples too much.
        batches = max(round(steps * env.num_envs / settings.batch_size), 1)
        self.settings = settings.model_copy(update={"batch_size": math.ceil(steps * env.num_envs / batches)})
        network = {
            "net_arch": [] if self._env.has_images else [settings.width] * settings.depth,
            "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about a last batch that is a few samples short
            self._make(
                PPO,
                network,
                n_steps=steps,
                n_epochs=settings.epochs,
                gae_lambda=settings.gae_lambda,
                clip_range=settings.clip,
                ent_coef=settings.entropy,
            )

    def step(self, progress: float) -> None:
        self.model.lr_schedule = lambda _: self.settings.learning_rate * (1 - progress if self.settings.anneal else 1)
        self._learn(1)

    def policy_network(self) -> nn.Sequential:
        policy = self.model.policy
        return self._behind(policy.pi_features_extractor, *policy.mlp_extractor.policy_net, policy.action_net)


class CnnDqn(_Sb3Learner):
    """The network of Mnih et al. (2015). A checkpoint leaves out the replay buffer, which takes gigabytes."""

    Settings = CnnDqnSettings

    def __init__(self, env: Experience, settings: CnnDqnSettings, seed: int) -> None:
        self._actions = count_actions("cnn-dqn", env)
        if not is_image(env.single_observation_space):
            raise refuse("cnn-dqn", "images of bytes, at least 36 x 36", env.single_observation_space)
        super().__init__(env, settings, seed)
        check_memory("learner.replay_size", 2 * settings.replay_size * flatdim(self._env.observation_space))
        self._make(
            DQN,
            {"optimizer_kwargs": {"fused": True}},
            buffer_size=settings.replay_size,
            learning_starts=0,
            train_freq=max(settings.steps_per_update // env.num_envs, 1),
            target_update_interval=max(settings.target_period * settings.steps_per_update, env.num_envs),
        )
        self.model.exploration_schedule = lambda _: settings.epsilon(env.steps)
        self._test_rng = np.random.default_rng(0)

    def step(self, progress: float) -> None:
        settings = self.settings
        # Its own warm-up would act at random, which is wrong after a checkpoint.
        filled = self.model.replay_buffer.size() * self.env.num_envs >= min(settings.warm_up, settings.replay_size // 2)
        self.model.gradient_steps = filled * max(self.env.num_envs // settings.steps_per_update, 1)
        self._learn(16 * settings.steps_per_update)

    def act(self, observations: Any) -> np.ndarray:
        greedy = super().act(observations)
        at_random = self._test_rng.random(len(greedy)) < self.settings.test_exploration
        return np.where(at_random, self._test_rng.integers(self._actions, size=len(greedy)), greedy)

    def policy_network(self) -> nn.Sequential:
        return self._behind(self.model.q_net.features_extractor, *self.model.q_net.q_net)
