"""The command line's grammar. It imports nothing heavy, so that help and usage errors come at once."""

import argparse
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from bodqn_nav.errors import InputError

METHODS = ("multi-fidelity", "bo", "random", "grid", "tpe", "optuna-gp", "one-at-a-time")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _number(low: float, high: float, whole: bool = True) -> Callable[[str], float]:
    def number(text: str) -> float:
        if whole and text.endswith(".000"):
            raise argparse.ArgumentTypeError(f"write {text} as {text[:-4]} or as {text.replace('.', '')}")
        value = float(text)
        if not low <= value <= high or (whole and not value.is_integer()):
            kind = "a whole number" if whole else "a number"
            raise argparse.ArgumentTypeError(f"should be {kind} from {low:,} to {high:,}, not {text}")
        return int(value) if whole else value

    return number


def _names(text: str) -> list[str]:
    if names := text.replace(",", " ").lower().split():
        return names
    raise argparse.ArgumentTypeError("should name at least one method")


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="bodqn", description="Tune, train and test a lidar DQN for the TurtleBot3.")
    root.add_argument("--version", action="version", version=f"bodqn {version('bodqn')}")
    commands = root.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    tune = command("tune", "search the hyperparameters, then train, export and test the winner")
    compare = command("compare", "run studies by several methods at equal compute, and test their winners")
    for each in (tune, compare):
        each.add_argument("file", nargs="?", type=Path, metavar="STUDY.yaml")
        each.add_argument("--preset", choices=["paper"], help="follow the paper's protocol")
        each.add_argument("--trials", type=_number(1, 10_000), metavar="N", help="the most settings to try")
        each.add_argument("--earlier", type=Path, metavar="DIR", help="start from this study's trials")
        each.add_argument("--ray", metavar="ADDRESS", help="run the trials on the Ray cluster whose head is HOST:PORT")
    minutes = _number(0.01, 10**6, whole=False)
    tune.add_argument("--minutes", type=minutes, metavar="M", help="for all of it (10; in Gazebo, 27)")
    tune.add_argument("--method", choices=METHODS, metavar="NAME", help=", ".join(METHODS))
    tune.add_argument("--wandb", metavar="PROJECT", help="track the trials in Weights & Biases")
    compare.add_argument("--methods", type=_names, required=True, metavar="A,B,C", help=", ".join(METHODS))
    compare.add_argument("--repeats", type=_number(1, 1000), default=3, metavar="N", help="of each method (3)")
    compare.add_argument("--minutes", type=minutes, metavar="M", help="for each method in each repeat (3)")

    train = command("train", "train, export and test one policy")
    train.add_argument("file", nargs="?", type=Path, metavar="CONFIG.yaml", help="such as a study's best.yaml")
    train.add_argument("--steps", type=_number(1, 10**12), metavar="N", help="of all robots together")

    evaluate = command("evaluate", "drive a policy through test worlds")
    evaluate.add_argument("policy", metavar="POLICY", help="an ONNX file, or turtlebot3_burger for a shipped one")
    evaluate.add_argument("--episodes", type=_number(1, 100_000), default=100, metavar="N", help="per task (100)")
    evaluate.add_argument("--no-guide", dest="guide", action="store_false", help="aim straight at the goal")
    evaluate.add_argument("--no-shield", dest="shield", action="store_false", help="do not check the commands")
    evaluate.add_argument(
        "--noise", type=_number(0, 10, whole=False), default=0.0, metavar="SIGMA", help="metres, on the sector ranges"
    )
    lidars = ["gazebo", "lds-01", "lds-02", "lds-03", "rplidar"]
    evaluate.add_argument("--lidar", type=str.lower, choices=lidars, default="gazebo", help="its model (gazebo)")
    evaluate.add_argument("--pilot", choices=["dqn", "dwa", "random"], default="dqn", help="or a baseline (dqn)")
    evaluate.add_argument("--picture", type=Path, metavar="FILE", help="draw the episodes: .png, .svg or .pdf")
    evaluate.add_argument("--animation", type=Path, metavar="FILE.gif", help="animate the first of each task")

    for each in (tune, compare, train, evaluate):
        place = each.add_mutually_exclusive_group()
        if each is evaluate:
            place.add_argument("--task", metavar="NAME", help="one of the four (all)")
        else:
            each.add_argument("--out", type=Path, required=True, metavar="DIR", help="run again on it to resume")
            each.add_argument("--start", metavar="POLICY", help="fine-tune this, or start from 'scratch'")
            each.add_argument("--device", choices=["cpu", "cuda"], help="where to train (cpu)")
            each.add_argument("--robot", metavar="NAME|PROFILE.yaml", help="(turtlebot3_burger)")
        place.add_argument("--map", type=Path, metavar="MAP.yaml", help="a ROS map")
        place.add_argument("--world", type=Path, metavar="WORLD.yaml", help="a world file")
        each.add_argument("--simulator", choices=["builtin", "gazebo"], help="(builtin)")
        each.add_argument("--seed", type=_number(0, 2**32 - 1), metavar="S", help="(0)")
        each.add_argument("--workers", type=_number(1, 1024), metavar="N", help="processes (one per core)")

    report = command("report", "write a study's report.html again, finished or not")
    report.add_argument("folder", type=Path, metavar="DIR")
    report.add_argument("--runs", type=Path, nargs="+", default=[], metavar="DIR", help="recorded on a robot")

    replay = command("replay", "show what a policy sees, and would do, in a ROS 1 or ROS 2 recording")
    replay.add_argument("bag", type=Path, metavar="BAG")
    replay.add_argument("--policy", default="turtlebot3_burger", help="(the shipped turtlebot3_burger)")
    replay.add_argument("--scan", metavar="TOPIC", help="needed if the bag has several LaserScan topics")
    replay.add_argument("--odom", metavar="TOPIC", help="needed if the bag has several Odometry topics")
    replay.add_argument("--picture", type=Path, metavar="FILE", help="draw the replay: .png, .svg or .pdf")

    for each in (compare, evaluate, replay):
        each.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    return root
