"""Settings of the DQN."""

from pydantic import Field

from bodqn_tuner.schema import Settings

LARGEST_GROWN_REPLAY = 2_000_000


class DqnSettings(Settings):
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
