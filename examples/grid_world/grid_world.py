"""A grid world in which the agent sees only the tiles around it, read from a text map and a JSON legend."""

from pathlib import Path
from typing import Literal

import gymnasium
import numpy as np
from pydantic import Field

from bodqn_nav.errors import InputError
from bodqn_tuner.schema import Settings, validate
from bodqn_tuner.yaml_files import read_yaml

EMPTY = "."
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
MOST_TILES, MOST_VISION = 250_000, 20


class Entity(Settings):
    symbol: str = Field(pattern=r"^[^.\s]$")
    name: str
    kind: Literal["agent", "wall", "end", "crumb"]
    """A wall blocks, an end (a goal or a hole) ends the episode, and a crumb pays once."""
    reward: float | None = None
    """For a step onto it, or against it. Left out, the idle reward."""


class Legend(Settings):
    idle_reward: float
    bounds: str
    """The symbol of what lies around the map."""
    entities: list[Entity]


def read_legend(path):
    legend = validate(Legend, read_yaml(Path(path)), path)  # JSON is YAML
    kinds = {entity.symbol: entity.kind for entity in legend.entities}
    if len(kinds) < len(legend.entities):
        raise InputError(f"{path}: two entities have the same symbol")
    if kinds.get(legend.bounds) not in ("wall", "end"):
        raise InputError(f"{path}: bounds should be the symbol of a wall or an end")
    return legend


def read_map(path, symbols):
    """Return the tiles, as an array of characters."""
    if Path(path).stat().st_size > MOST_TILES:
        raise InputError(f"{path}: larger than the limit of {MOST_TILES:,} bytes")
    try:
        lines = Path(path).read_text("utf-8-sig").rstrip().splitlines()
    except UnicodeError:
        raise InputError(f"{path}: should be text, saved as UTF-8") from None
    rows = [(number, line.rstrip()) for number, line in enumerate(lines, 1)]
    while rows and not rows[0][1]:
        del rows[0]
    for number, row in rows:
        if strange := [tile for tile in row if tile not in symbols]:
            raise InputError(f"{path}: line {number}: {strange[0]!r} is not in the legend")
        if len(row) != len(rows[0][1]):
            raise InputError(f"{path}: line {number}: has {len(row)} tiles, but the first has {len(rows[0][1])}")
    return np.array([list(row) for _, row in rows], str)


class GridWorld(gymnasium.Env):
    """The observation is one-hot: for each tile within `vision` of the agent, which entity is on it, or none.

    `crumb` keeps only the nth crumb in reading order, or none for 0. Left out, all stay.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, map, legend, vision=2, crumb=None, render_mode=None):
        if vision not in range(1, MOST_VISION + 1):
            raise InputError(f"vision should be a whole number from 1 to {MOST_VISION}, not {vision}")
        self.legend, self.vision, self.render_mode = read_legend(legend), int(vision), render_mode
        self.entities = {entity.symbol: entity for entity in self.legend.entities}
        self.symbols = np.array([EMPTY, *self.entities])
        tiles = read_map(map, set(self.symbols))
        agents, crumbs = (np.argwhere(np.isin(tiles, self._symbols_of(kind))) for kind in ("agent", "crumb"))
        if len(agents) != 1:
            raise InputError(f"{map}: should hold one agent, not {len(agents)}")
        if crumb is not None and crumb not in range(len(crumbs) + 1):
            raise InputError(f"crumb should be a whole number from 0 to {len(crumbs)}, the count in {map}")
        self.agent = tiles[tuple(agents[0])]
        for place in [agents[0], *(place for n, place in enumerate(crumbs, 1) if crumb not in (None, n))]:
            tiles[tuple(place)] = EMPTY
        # An agent that has stepped out of bounds still looks around.
        self.margin = self.vision + 1
        self.map, self.start = np.pad(tiles, self.margin, constant_values=self.legend.bounds), agents[0] + self.margin
        self.observation_space = gymnasium.spaces.Box(0, 1, ((2 * self.vision + 1) ** 2 * len(self.symbols),))
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def _symbols_of(self, kind):
        return [symbol for symbol, entity in self.entities.items() if entity.kind == kind]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tiles, self.place = self.map.copy(), tuple(self.start.tolist())
        return self.observe(self.place), {}

    def step(self, action):
        down, right = list(MOVES.values())[action]
        target = (self.place[0] + down, self.place[1] + right)
        entity = self.entities.get(self.tiles[target])
        kind, reward = (entity.kind, entity.reward) if entity else (None, None)
        if kind != "wall":
            self.place = target
        if kind == "crumb":
            self.tiles[target] = EMPTY
        reward = self.legend.idle_reward if reward is None else reward
        return self.observe(self.place), reward, kind == "end", False, {"is_success": kind == "end" and reward > 0}

    def view(self, place):
        (row, column), reach = place, self.vision
        view = self.tiles[row - reach : row + reach + 1, column - reach : column + reach + 1].copy()
        view[reach, reach] = self.agent
        return view

    def observe(self, place):
        return (self.view(place)[..., None] == self.symbols).ravel().astype(np.float32)

    def render(self):
        tiles = self.tiles.copy()
        tiles[self.place] = self.agent
        return "\n".join("".join(row) for row in tiles[self.margin : -self.margin, self.margin : -self.margin])
