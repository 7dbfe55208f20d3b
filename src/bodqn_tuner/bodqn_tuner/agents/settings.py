"""The learners by name, and their settings. Nothing here imports one until it is wanted."""

import pkgutil
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from bodqn_nav.errors import InputError
from bodqn_tuner import own_code
from bodqn_tuner.schema import Settings, unknown

if TYPE_CHECKING:
    from bodqn_tuner.agents.learner import Learner

LARGEST_GROWN_REPLAY = 2_000_000


class LearnerSettings(Settings):
    HOME: ClassVar[str] = ""
    """Where the class of one of our learners is."""

    name: str = ""
    source: str = Field("", exclude=True, repr=False)
    """The text of the file of the user's own learner, as it was when the settings were read."""

    def learner_class(self) -> type["Learner"]:
        with own_code.explained():
            return _own_class(self.name, self.source) if self.source else pkgutil.resolve_name(self.HOME)

    def portable(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | ({"source": self.source} if self.source else {})

    def identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | (
            {"name": own_code.identity(self.name, self.source)} if self.source else {}
        )


class DqnSettings(LearnerSettings):
    HOME = "bodqn_tuner.agents.dqn:Dqn"
    name: str = "dqn"

    # The paper's Table 3, which a study searches by default.
    learning_rate: float = Field(1.5e-3, gt=0)
    discount: float = Field(0.97, gt=0, le=1)
    """Per 0.2 s."""
    exploration: float = Field(0.5, ge=0, le=1)
    """Epsilon at the start of training."""
    replay_size: int = Field(1_000_000, ge=100, le=20_000_000)
    batch_size: int = Field(128, ge=1, le=8192)
    target_period: int = Field(200, ge=1)
    """Updates between two copies of the network into the target network."""
    depth: int = Field(3, ge=1, le=8)
    """Hidden layers."""
    width: int = Field(96, ge=1, le=2048)

    final_exploration: float = Field(0.02, ge=0, le=1)
    exploration_share: float = Field(0.3, gt=0, le=1)
    """The share of the budget over which epsilon falls, linearly, to `final_exploration`."""
    double: bool = True
    """Let the network choose the next action, and the target network value it."""
    n_step: int = Field(4, ge=1, le=100)
    anneal: bool = True
    """Let the learning rate fall linearly to zero over the budget."""
    averaging: float = Field(0.002, gt=0, le=1)
    """The share of each update in the running mean of the weights, which is the policy. 1 keeps the last."""


class QLearningSettings(LearnerSettings):
    HOME = "bodqn_tuner.agents.q_learning:QLearning"
    name: str = "q-learning"

    learning_rate: float = Field(0.1, gt=0, le=1)
    discount: float = Field(0.99, ge=0, le=1)
    exploration: float = Field(0.1, ge=0, le=1)
    """Epsilon, throughout."""
    repeated: bool = False
    """Update an action as if 1 / p times, where p was its chance of being chosen."""


class PpoSettings(LearnerSettings):
    """The defaults are those of Stable-Baselines3."""

    HOME = "bodqn_tuner.agents.sb3:Ppo"
    name: str = "ppo"

    learning_rate: float = Field(3e-4, gt=0)
    discount: float = Field(0.99, gt=0, le=1)
    gae_lambda: float = Field(0.95, ge=0, le=1)
    rollout: int = Field(2048, ge=2, le=2**20)
    """Steps of all copies together, between two rounds of updates."""
    batch_size: int = Field(64, ge=2, le=2**20)
    epochs: int = Field(10, ge=1, le=1000)
    clip: float = Field(0.2, gt=0)
    entropy: float = Field(0.0, ge=0)
    """The weight of its bonus."""
    depth: int = Field(2, ge=1, le=8)
    width: int = Field(64, ge=1, le=2048)
    anneal: bool = False


class CnnDqnSettings(LearnerSettings):
    """The defaults are those of Mnih et al. (2015), but for Adam, a smaller buffer and a shorter warm-up."""

    HOME = "bodqn_tuner.agents.sb3:CnnDqn"
    name: str = "cnn-dqn"

    learning_rate: float = Field(2.5e-4, gt=0)
    discount: float = Field(0.99, gt=0, le=1)
    batch_size: int = Field(32, ge=1, le=8192)
    exploration: float = Field(1.0, ge=0, le=1)
    final_exploration: float = Field(0.1, ge=0, le=1)
    decay_start: int = Field(0, ge=0)
    decay_steps: int = Field(1_000_000, ge=1)
    test_exploration: float = Field(0.05, ge=0, le=1)
    """Epsilon while it is scored. A greedy player of Breakout may never serve the ball."""
    replay_size: int = Field(20_000, ge=100, le=20_000_000)
    warm_up: int = Field(1000, ge=1)
    steps_per_update: int = Field(4, ge=1)
    target_period: int = Field(2500, ge=1)
    """In updates."""

    def epsilon(self, steps: int) -> float:
        share = min(max(steps - self.decay_start, 0) / self.decay_steps, 1.0)
        return self.exploration + share * (self.final_exploration - self.exploration)


LEARNERS: dict[str, type[LearnerSettings]] = {
    kind.model_fields["name"].default: kind for kind in (DqnSettings, QLearningSettings, PpoSettings, CnnDqnSettings)
}


def settings_class(values: Any) -> tuple[type[LearnerSettings], str]:
    """Return the class of a config's `learner`, and the source of the user's own."""
    if isinstance(values, LearnerSettings):
        return type(values), values.source
    name = str(values.get("name", "dqn") if isinstance(values, dict) else values or "dqn")
    if ":" in name:
        source = (isinstance(values, dict) and values.get("source")) or own_code.read_source(name)
        return _own_class(name, source).Settings, source
    if name.lower() not in LEARNERS:
        raise ValueError(unknown("learner", name, list(LEARNERS)))
    return LEARNERS[name.lower()], ""


def learner_of(values: Any) -> LearnerSettings:
    """Return the settings in a config's `learner`, which may be just a name."""
    kind, source = settings_class(values)
    values = {"name": values} if isinstance(values, str) else values
    if isinstance(values, dict) and "name" in values:
        values = values | ({"source": source} if source else {"name": values["name"].lower()})
    return kind.model_validate(values)


def _own_class(name: str, source: str) -> type["Learner"]:
    from bodqn_tuner.agents.learner import Learner

    if not (isinstance(found := own_code.load(name, source), type) and issubclass(found, Learner)):
        raise InputError(f"{name}: should be a subclass of bodqn_tuner.agents.learner.Learner")
    if not (isinstance(found.Settings, type) and issubclass(found.Settings, LearnerSettings)):
        raise InputError(f"{name}: its Settings should be a subclass of LearnerSettings")
    return found


PLAIN_DQN = {"double": False, "n_step": 1, "anneal": False, "averaging": 1.0}
"""The DQN of Mnih et al. (2015), as the paper uses it."""

FINE_TUNING = {"learning_rate": 3e-5, "exploration": 0.05}
"""Defaults for a network that has already learned, which large updates would make forget."""
INHERITED = ("depth", "width", "discount", "n_step", "double")
"""What fine-tuning takes from the starting policy, whose Q-values mean something else under other values."""


def for_longer_training(settings: dict[str, float], factor: float) -> dict[str, float]:
    """Return settings that were found in short trials, adjusted for a training `factor` times as long.

    That needs smaller updates, and a buffer that still holds the same share of its experience.
    """
    adjusted, factor = dict(settings), max(factor, 1.0)
    if "learning_rate" in settings:
        adjusted["learning_rate"] /= factor ** (1 / 3)
    if size := settings.get("replay_size"):
        adjusted["replay_size"] = int(max(size, min(factor * size, LARGEST_GROWN_REPLAY)))
    return adjusted
