"""One function for each command. Each imports only what it needs, after it has checked what it was given."""

import json
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bodqn_nav.errors import InputError
from bodqn_tuner.cli.display import print_files, print_table, progress
from bodqn_tuner.evaluation.tables import comparison_table, methods_table, metrics_table
from bodqn_tuner.folder import BEST, COMPARISON, POLICY, REPORT, STUDY
from bodqn_tuner.study.workers import Dispatcher, usable_cores

if TYPE_CHECKING:
    from bodqn_tuner.config import RunConfig

PICTURES = (".png", ".svg", ".pdf")


def _options(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Return the options that were given, laid out like the settings."""
    options = {name: value for name in ("seed", "start", *names) if (value := getattr(arguments, name)) is not None}
    environment = {name: value for name in ("robot", "simulator") if (value := getattr(arguments, name))}
    if arguments.map or arguments.world:
        environment |= {name: (path := getattr(arguments, name)) and path.resolve() for name in ("map", "world")}
    return options | {"environment": environment}


def _check_output(path: Path | None, suffixes: tuple[str, ...]) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name should end in {' or '.join(suffixes)}")
    if path and not path.parent.is_dir():
        raise InputError(f"{path}: the folder does not exist")


def _trainers(arguments: Namespace, config: "RunConfig") -> AbstractContextManager[Dispatcher | None]:
    """Return what runs the trials, if not local workers."""
    if arguments.ray and arguments.device == "cuda":
        raise InputError("--ray runs trials on CPUs; give it or --device cuda")
    if arguments.device == "cuda":
        config.check_for_gpu()
        from bodqn_tuner.batched.dispatch import on_device

        return on_device(arguments.device)
    if arguments.ray:
        from bodqn_tuner import luggage
        from bodqn_tuner.study.ray_workers import RayWorkers

        return RayWorkers(arguments.ray, luggage.RUN_PACKED, luggage.pack)
    return nullcontext()


def _policy_line(folder: Path, usual: str, navigation: bool) -> dict[Path, str]:
    from bodqn_tuner.evaluation.comparison import describe

    if (path := folder / POLICY).exists():
        return {path: describe(path, usual) if navigation else usual}
    return dict.fromkeys(sorted(folder.glob("*checkpoint.npz")), "what the learner saved; it exports no policy")


def tune(arguments: Namespace) -> None:
    from bodqn_tuner.config import TuneConfig
    from bodqn_tuner.config_files import load

    config = load(
        TuneConfig,
        arguments.file,
        _options(arguments, "minutes", "trials", "earlier", "method", "wandb"),
        arguments.preset,
    )
    from bodqn_tuner.tune import tune

    folder, workers = arguments.out, arguments.workers or usable_cores()
    with _trainers(arguments, config) as trainers, progress() as show:
        scores = tune(config, folder, workers, lambda status: show(*status), arguments.started, trainers)
    print_table(*comparison_table(scores))
    print_files(
        {
            **_policy_line(folder, "the tuned policy", bool(config.navigation)),
            folder / BEST: "its settings, for 'bodqn train'",
            folder / REPORT: "curves, scores and trajectories",
            folder / STUDY: "every trial",
        }
    )


def compare(arguments: Namespace) -> None:
    from bodqn_tuner.config import TuneConfig
    from bodqn_tuner.config_files import load

    config = load(TuneConfig, arguments.file, _options(arguments, "minutes", "trials", "earlier"), arguments.preset)
    from bodqn_tuner.compare import compare

    with _trainers(arguments, config) as trainers, progress() as show:
        counts = (arguments.repeats, arguments.workers or usable_cores())
        summary = compare(config, arguments.out, arguments.methods, *counts, lambda status: show(*status), trainers)
    if arguments.json:
        print(json.dumps(summary, indent=2))
    else:
        print_table(*methods_table(summary))
        print_files({arguments.out / COMPARISON: "every repeat, with its winner's settings"})


def train(arguments: Namespace) -> None:
    from bodqn_tuner.config import TrainConfig
    from bodqn_tuner.config_files import load

    budget = {"budget": {"steps": arguments.steps, "episodes": None}} if arguments.steps else {}
    config = load(TrainConfig, arguments.file, _options(arguments) | budget)
    from bodqn_nav.policy.file import PolicyFile
    from bodqn_tuner.evaluation.comparison import compare_on_test_worlds, returns_of
    from bodqn_tuner.study.trial import Progress
    from bodqn_tuner.train import train

    with progress() as show:

        def report(news: Progress) -> None:
            name, form = ("success_rate", "success {:.1%}") if config.navigation else ("validation", "return {:.4g}")
            latest = f", validation {form.format(news.scores[name])}" if news.scores else ""
            show(f"training: {news.share:.0%}{latest}", news.share, None)

        config, result = train(config, arguments.out, report, "cuda" if arguments.device == "cuda" else None)
    if config.navigation:
        with progress() as show:
            scores = compare_on_test_worlds(
                PolicyFile.read(arguments.out / POLICY),
                config.navigation,
                config.test_episodes,
                arguments.workers or usable_cores(),
                lambda share: show("testing", share, None),
                start=config.starting_policy,
            )
    else:
        scores = {"policy": returns_of(result.scores, config.test_episodes)}
    print_table(*comparison_table(scores))
    print_files(_policy_line(arguments.out, "the policy", bool(config.navigation)))


def evaluate(arguments: Namespace) -> None:
    from bodqn_nav.policy import Policy
    from bodqn_nav.robot import Robot
    from bodqn_tuner.evaluation.evaluate import Conditions, course_of, drive, evaluators, scores_of
    from bodqn_tuner.schema import validate
    from bodqn_tuner.sim.settings import EnvironmentSettings
    from bodqn_tuner.sim.simulators import SimulatorName, simulator_class

    _check_output(arguments.picture, PICTURES)
    _check_output(arguments.animation, (".gif",))
    own = {"map": arguments.map, "world": arguments.world, "tasks": ()}
    choice = own if arguments.map or arguments.world else {"tasks": arguments.task} if arguments.task else {}
    places = validate(EnvironmentSettings, choice, "").places()
    file = Policy.load(arguments.policy).file
    simulator: SimulatorName = arguments.simulator or "builtin"
    simulator_class(simulator)
    conditions = Conditions(
        arguments.guide,
        arguments.shield,
        arguments.noise,
        arguments.lidar,
        arguments.pilot,
        arguments.seed or 0,
        simulator=simulator,
    )
    with (
        progress() as show,
        evaluators(arguments.workers or usable_cores(), arguments.episodes * len(places), simulator) as workers,
    ):
        results = drive(
            file, places, arguments.episodes, conditions, workers, lambda share: show("driving", share, None)
        )
    scores = scores_of(results)
    if arguments.json:
        print(json.dumps(scores, indent=2))
    else:
        print_table(*metrics_table(scores))

    if arguments.picture or arguments.animation:
        from bodqn_tuner.report import drawing

        radius = Robot(**file.robot).radius
        for path, count, write in (
            (arguments.picture, 6, drawing.write_picture),
            (arguments.animation, 1, drawing.write_animation),
        ):
            if path:
                panels = [
                    drawing.Panel(place.name, course_of(file, place, conditions, index), results[place.name][index])
                    for place in places
                    for index in drawing.worth_showing(results[place.name], count * (1 if len(places) > 1 else 2))
                ]
                write(path, panels, radius)


def report(arguments: Namespace) -> None:
    from bodqn_tuner.report.page import write_report

    print(write_report(arguments.folder, arguments.runs))


def replay(arguments: Namespace) -> None:
    from bodqn_nav.navigator import Navigator
    from bodqn_tuner.evaluation import replay
    from bodqn_tuner.evaluation.bags import read_bag

    _check_output(arguments.picture, PICTURES)
    recording = read_bag(arguments.bag, arguments.scan, arguments.odom)
    steps = replay.replay(Navigator.load(arguments.policy), recording)
    summary = replay.summarise(steps, recording)
    if arguments.json:
        print(json.dumps(summary, indent=2))
    else:
        print_table(*replay.timeline_table(steps))
        print_table(*replay.summary_table(summary), numbers=False)
    if arguments.picture:
        from bodqn_tuner.report.drawing import write_replay

        write_replay(arguments.picture, steps)
