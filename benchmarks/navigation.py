"""The shipped policies on the test worlds, on real floor plans, on BARN and on ROBOTIS's stages."""

import argparse
import json
import math
from dataclasses import replace

import numpy as np

import common
from bodqn_nav.policy import Policy
from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.robot import BURGER, WAFFLE_PI
from bodqn_tuner.evaluation.episode import drive_episode
from bodqn_tuner.evaluation.evaluate import BARE, Conditions, drive, evaluators, make_navigator, scores_of
from bodqn_tuner.evaluation.lidars import LIDARS
from bodqn_tuner.study.workers import usable_cores
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import Place, map_place
from bodqn_tuner.worlds.tasks import TASKS
from bodqn_tuner.worlds.world import Mover, World

EPISODES = 500
FLOOR_PLANS = (
    *("tb3_world", "tb3_house", "nav2_depot", "nav2_warehouse"),
    *("aws_small_house", "aws_small_warehouse", "willow_garage", "mit_stata_basement"),
)
COLUMNS = ("episodes", "success_rate", "collision_rate", "spl", "completion_time", "smoothness", "override_share")


def show(label, results):
    scores = scores_of(results)
    for name, part in ({label: scores} | {f"  {name}": part for name, part in scores["tasks"].items()}).items():
        print(f"{name:36}", *(f"{part[column] or 0:>{len(column)}.4g}" for column in COLUMNS), flush=True)


def tasks(file, workers):
    places = [Place(task) for task in TASKS]
    show("guided", drive(file, places, EPISODES, Conditions(), workers))
    show("bare", drive(file, places, EPISODES, BARE, workers))
    show("bare, noise 0.3 m", drive(file, places, EPISODES // 2, replace(BARE, noise=0.3), workers))


def baselines(file, workers):
    for pilot in ("dqn", "dwa", "random"):
        show(
            f"guided, {pilot}", drive(file, [Place(t) for t in TASKS], EPISODES // 4, Conditions(pilot=pilot), workers)
        )


def waffle(_, workers):
    file, places = PolicyFile.read(WAFFLE_PI.name), [Place(task) for task in TASKS]
    show("Waffle Pi, guided", drive(file, places, EPISODES // 4, Conditions(), workers))


def floor_plans(file, workers):
    places = [replace(map_place(common.floor_plan(name)), name=name, path_lengths=(3.0, 15.0)) for name in FLOOR_PLANS]
    for lidar in ("lds-01", "lds-02", "rplidar"):
        show(lidar, drive(file, places, math.ceil(EPISODES / len(places)), Conditions(lidar=lidar), workers))


def fixed_episode(policy, world, start, goal, rng, goal_radius=0.2, limit=None):
    course = draw_course(Place("fixed", world, start=start, goal=goal), BURGER, Split.TEST, 0, 0)
    navigator = make_navigator(policy, Conditions(), rng)
    return drive_episode(navigator, replace(course, goal_radius=goal_radius), LIDARS["gazebo"], rng, limit)


def barn(file, _):
    worlds, policy, rng, episodes = np.load(common.DATA / "barn/barn.npz"), Policy(file), np.random.default_rng(0), []
    start, goal = (*worlds["start"][:2].tolist(), math.pi / 2), tuple(worlds["goal"][:2].tolist())
    for centres in np.split(worlds["centres"].astype(float), worlds["centre_offsets"][1:-1]):
        points = np.vstack([centres, start[:2], goal])
        bounds = (*(points.min(0) - 1).tolist(), *(points.max(0) + 1).tolist())
        world = World(bounds, cylinders=np.insert(centres, 2, worlds["radius"], axis=1))
        episodes.append(fixed_episode(policy, world, start, goal, rng, goal_radius=1.0, limit=100.0))
    show("BARN", {"all worlds": episodes})


def stage_world(stage, rng):
    """Return a stage with its movers at a random point of their rounds."""
    boxes = np.array([[box[key] for key in ("x", "y", "yaw", "length", "thickness")] for box in stage["boxes"]])
    posts = [(post["x"], post["y"], post["radius"]) for post in stage.get("cylinders", [])]
    movers = []
    if period := stage.get("cylinders_orbit_origin_ccw_period"):
        turns = np.exp(1j * (rng.uniform(0, math.tau) + np.arange(72) * math.tau / 72))
        for x, y, radius in posts:
            route = tuple((point.real, point.imag) for point in complex(x, y) * turns)
            movers.append(Mover(*route[0], 0.0, math.tau * math.hypot(x, y) / period, radius, route))
        posts = []
    for mover in stage.get("movers", []):
        route = tuple(map(tuple, np.roll(mover["waypoints"], rng.integers(len(mover["waypoints"])), axis=0).tolist()))
        movers.append(Mover(*route[0], 0.0, mover["speed"], mover["radius"], route))
    return World((-2.5, -2.5, 2.5, 2.5), boxes, np.array(posts, float).reshape(-1, 3), tuple(movers))


def stages(file, _):
    """The robot starts at the origin, and its goals lie within 2 m on both axes and at least 1 m along the path."""
    described = json.loads((common.DATA / "arenas/dqn_stages.json").read_bytes())
    policy, rng, results = Policy(file), np.random.default_rng(0), {f"stage{i}": [] for i in range(1, 5)}
    for name, episodes in results.items():
        for index in range(10 * EPISODES):
            place = Place(name, stage_world(described[name], rng), (1.0, 9.0), tuple(described["start"]))
            course = draw_course(place, BURGER, Split.TEST, 0, index)
            if max(map(abs, course.goal)) <= 2 and len(episodes) < EPISODES // 4:
                episodes.append(fixed_episode(policy, course.world, place.start, course.goal, rng))
            if len(episodes) == EPISODES // 4:
                break
    show("ROBOTIS's stages", results)


def main():
    parts = {part.__name__: part for part in (tasks, baselines, waffle, floor_plans, barn, stages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="(all)")
    chosen = parser.parse_args().part or parts
    print(" " * 36, *COLUMNS)
    with evaluators(usable_cores(), EPISODES) as workers:
        for name in chosen:
            parts[name](PolicyFile.read(BURGER.name), workers)


if __name__ == "__main__":
    main()
