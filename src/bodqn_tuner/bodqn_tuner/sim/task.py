"""The navigation task for one robot, on any simulator: starting an episode, the state and the reward."""

import math
from typing import NamedTuple

import numpy as np

from bodqn_nav.jit import Record, finite_kernel, kernel
from bodqn_nav.robot import LEFT, RIGHT, STOP
from bodqn_nav.state import MAX_RANGE, SECTORS, fill_state
from bodqn_tuner.sim.interface import DRIVE, REST, STEP, order_start
from bodqn_tuner.sim.pool import Pool, distance_left
from bodqn_tuner.sim.rng import uniform
from bodqn_tuner.worlds.routes import UNREACHED

RAYS = 64
"""Of a scan in training, over the front half."""
NEAR_MISS = 0.12
"""The clearance, in metres for a Burger, under which the reward charges for a near miss."""

RUNNING, SUCCESS, COLLISION, TIMEOUT = range(4)

EPISODE = np.dtype(
    [(name, "i8") for name in ("course", "outcome", "action", "last_action")]
    + [(name, "f8") for name in ("shortest", "remaining", "closest", "progress", "time_limit")]
)


class Rules(NamedTuple):
    """The reward's weights, then what else the kernels need to know of the settings and the robot."""

    progress: float
    goal: float
    collision: float
    time: float
    idle: float
    near_miss: float
    jerk: float
    randomise: bool
    varies_period: bool
    stay: float
    """The chance that the next training episode is on the same course."""
    speed: float
    scale: float
    lidar_x: float
    lidar_y: float
    max_range: float
    max_distance: float
    unit: float
    """These three are the `Scaling`'s."""


@kernel
def time_limit(shortest: float, speed: float) -> float:
    """Return the seconds that an episode may last."""
    return 60 + 4 * shortest / speed


@kernel
def begin(body: Record, episode: Record, pool: Pool, index: int, start: int, speed: float) -> None:
    """Order an episode from one start of one course, under nominal conditions."""
    course = pool.courses[index]
    order_start(body, course.world, pool.starts[index, start], course.range_noise)
    episode.course, episode.outcome = index, RUNNING
    episode.action = episode.last_action = STOP
    episode.shortest = episode.remaining = episode.closest = distance_left(pool, course, body)
    episode.time_limit = time_limit(episode.shortest, speed)


@kernel
def begin_at_random(body: Record, episode: Record, pool: Pool, rules: Rules) -> None:
    """Order a training episode."""
    index, start = uniform(body, 0.0, len(pool.courses)), uniform(body, 0.0, pool.starts.shape[1])
    if rules.stay and episode.time_limit and uniform(body, 0.0, 1.0) < rules.stay:
        index = episode.course
    begin(body, episode, pool, int(index), int(start), rules.speed)
    body.yaw = uniform(body, -math.pi, math.pi)
    if rules.randomise:
        body.period = uniform(body, 1 / 12, 1 / 5) if rules.varies_period else STEP
        body.lag = uniform(body, 0.0, 0.15)
        body.linear_gain, body.angular_gain = uniform(body, 0.9, 1.1), uniform(body, 0.9, 1.1)
        body.veer = uniform(body, -0.1, 0.1)
        body.range_noise *= uniform(body, 0.5, 1.5)
        body.dropout = max(uniform(body, -0.25, 0.25), 0.0)  # half of the episodes get none


@kernel
def order_all(
    bodies: np.ndarray,
    episodes: np.ndarray,
    actions: np.ndarray,
    table: np.ndarray,
    pool: Pool,
    rules: Rules,
    restart: bool,
) -> None:
    for i in range(len(bodies)):
        if not 0 <= actions[i] < len(table):
            raise ValueError("an action should be 0, 1, 2 or 3")
        order(bodies[i], episodes[i], actions[i], table, pool, rules, restart)


@kernel
def order(
    body: Record, episode: Record, action: int, table: np.ndarray, pool: Pool, rules: Rules, restart: bool
) -> None:
    """Order a robot to take its action, or, if its episode has ended, to `restart` or to rest."""
    if episode.outcome == RUNNING:
        episode.last_action, episode.action = episode.action, action
        body.order, body.command_v, body.command_w = DRIVE, table[action, 0], table[action, 1]
    elif restart:
        begin_at_random(body, episode, pool, rules)
    else:
        body.order = REST


@kernel
def judge_all(
    bodies: np.ndarray,
    episodes: np.ndarray,
    ranges: np.ndarray,
    directions: np.ndarray,
    points: np.ndarray,
    pool: Pool,
    rules: Rules,
    states: np.ndarray,
    observations: np.ndarray,
    rewards: np.ndarray,
) -> None:
    for i in range(len(bodies)):
        rewards[i] = judge(bodies[i], episodes[i], ranges[i], directions, points, pool, rules, states[i])
        scale(states[i], rules, observations[i])


@kernel
def scale(state: np.ndarray, rules: Rules, observation: np.ndarray) -> None:
    """Do as `Scaling` does, which has to run without Numba on the robot."""
    for k in range(SECTORS + 1):
        highest, factor = (rules.max_range, 2) if k < SECTORS else (rules.max_distance, 1)
        observation[k] = factor * math.log(np.float32(min(state[k], highest) / rules.unit + 0.1))
    observation[SECTORS + 1] = 2 * state[SECTORS + 1]


@kernel
def judge(
    body: Record,
    episode: Record,
    ranges: np.ndarray,
    directions: np.ndarray,
    points: np.ndarray,
    pool: Pool,
    rules: Rules,
    state: np.ndarray,
) -> float:
    """Write the state of a robot that has just been stepped, end its episode if due, and return its reward."""
    if body.order != REST:
        _observe(body, pool.courses[episode.course], ranges, directions, points, rules, state)
    return _reward(body, episode, pool, rules) if body.order == DRIVE else 0.0


@finite_kernel
def _observe(
    body: Record,
    course: Record,
    ranges: np.ndarray,
    directions: np.ndarray,
    points: np.ndarray,
    rules: Rules,
    state: np.ndarray,
) -> None:
    lidar_x, lidar_y = np.float32(rules.lidar_x), np.float32(rules.lidar_y)
    for ray in range(len(ranges)):
        distance = ranges[ray] if ranges[ray] < np.float32(MAX_RANGE) else np.float32(2 * MAX_RANGE)
        points[0, ray] = lidar_x + distance * directions[0, ray]
        points[1, ray] = lidar_y + distance * directions[1, ray]
    odometry = (body.odometry_x, body.odometry_y, body.odometry_yaw)
    fill_state(points[0], points[1], odometry, (course.goal_x, course.goal_y), state)


@kernel
def outcome_of(body: Record, goal: tuple[float, float], goal_radius: float, limit: float) -> int:
    """Return how an episode stands, judged by the true pose."""
    if body.clearance <= 0:
        return COLLISION
    if (body.x - goal[0]) ** 2 + (body.y - goal[1]) ** 2 <= goal_radius**2:
        return SUCCESS
    return TIMEOUT if body.time >= limit else RUNNING


@kernel
def _reward(body: Record, episode: Record, pool: Pool, rules: Rules) -> float:
    course = pool.courses[episode.course]
    episode.outcome = outcome_of(body, (course.goal_x, course.goal_y), course.goal_radius, episode.time_limit)
    remaining, progress = distance_left(pool, course, body), 0.0
    if remaining < UNREACHED:
        # The distance jumps if the robot squeezes through a gap that the grid counts as closed.
        most = 2 * rules.speed * body.period
        progress = min(max(episode.remaining - remaining, -most), most)
        episode.remaining, episode.closest = remaining, min(episode.closest, remaining)
    episode.progress = progress
    closeness = max(1 - body.clearance / (NEAR_MISS * rules.scale), 0.0)
    slowness = 1 - body.command_v / rules.speed
    changed = episode.action != episode.last_action
    swing = changed + (changed and episode.action in (LEFT, RIGHT) and episode.last_action in (LEFT, RIGHT))
    return (
        rules.progress * progress / rules.scale
        - (rules.time + rules.idle * slowness + rules.near_miss * closeness) * body.period / STEP
        - rules.jerk * swing
        + rules.goal * (episode.outcome == SUCCESS)
        - rules.collision * (episode.outcome == COLLISION)
    )
