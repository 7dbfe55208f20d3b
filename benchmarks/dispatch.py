"""How busy a study keeps many workers whose trials only sleep: `dispatch.py [METHOD [WORKERS [SECONDS [RAY]]]]`.

The search, its store and its dispatcher are the real ones, over the default space. A trial scores a smooth function
plus noise, and reports as often as a real one. The share is of the workers' time from the search's start to its
deadline. With RAY, the cluster's CPUs are the workers.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import common  # noqa: F401
from bodqn_tuner.study.trial import Progress, Result, Trial

ROUNDS = 8


def stand_in(trial, report):
    began, rng = time.time(), np.random.default_rng(trial.seed)
    share = trial.until - float(trial.checkpoint or 0)
    ends = began + trial.settings["seconds"] * share * rng.uniform(0.8, 1.2)
    while (left := ends - time.time()) > 0:
        time.sleep(min(left, 0.5))
        report(Progress(0.5, {}))
    score = trial.until * np.exp(-np.square(np.array(trial.settings["unit"]) - 0.35).sum()) + rng.normal(0, 0.02)
    scores, curve = {"validation": score, "began": began, "ended": ends}, [(float(i), score) for i in range(100)]
    saved = str(trial.until).encode() if trial.until < 1 else None
    return Result(scores, curves={"training_reward": curve}, checkpoint=saved, cost=ends - began)


def main(method="bo", workers="64", seconds="30", ray=None):
    import bodqn_tuner.search.multi_fidelity  # noqa: F401
    from bodqn_tuner.config import TuneConfig
    from bodqn_tuner.search.space import Space
    from bodqn_tuner.study.ray_workers import RayWorkers
    from bodqn_tuner.study.runner import Task, run_all
    from bodqn_tuner.study.store import Store
    from bodqn_tuner.study.study import Study
    from bodqn_tuner.study.workers import LocalWorkers

    length = float(seconds)
    span = ROUNDS * length
    config = TuneConfig(method=method, minutes=2 * span / 60, stages_end=(0.5, 0.6, 0.7), patience=10**6, trials=10_000)
    space = Space(config.space)

    def make_trial(point, seed, budget, seconds=length):
        return Trial({}, "", {"unit": space.encode([point])[0].tolist(), "seconds": seconds}, seed, budget)

    pool = RayWorkers(ray, "dispatch:stand_in") if ray else LocalWorkers("dispatch:stand_in", int(workers))
    with pool, tempfile.TemporaryDirectory() as folder:
        short = make_trial(config.defaults(), 0, config.trial, 5.0)  # so that every worker has started
        list(run_all(pool, [Task(None, short) for _ in range(pool.size)]))
        Store.create(Path(folder), {})
        store, began = Store(Path(folder)), time.time()
        Study(config, space, store, pool, make_trial, lambda _: None, time.monotonic()).search(config.defaults())
        records = store.records["search"]
    busy = sum(np.ptp(np.clip([r.scores["began"], r.scores["ended"]], began, began + span)) for r in records)
    best = max(r.value for r in records)
    print(f"{method}: {len(records)} runs on {pool.size} workers, {busy / span / pool.size:.1%} busy; best {best:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
