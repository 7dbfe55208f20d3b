"""A study on a Ray cluster of two nodes, which loses one and then its head. `test_ray.py` runs it in namespaces."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from bodqn_tuner import cli
from bodqn_tuner.study.store import Store

ADDRESS, TRIALS = "127.0.0.1:6379", 8
GONE = "the head has gone; the same command resumes"
ENVIRONMENT = '''
import os, time
from pathlib import Path
import gymnasium

class Slow(gymnasium.Env):
    """A trial notes where it runs, and then waits for as long as that node is held. The last training hangs."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def __init__(self, pay):
        self.pay, self.steps = float(Path(pay).read_text()), 0

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        if node := os.environ.get("NODE"):
            self.steps += 1
            Path(node + (".busy" if self.steps <= 50 else ".final")).touch()
            while Path(node + ".held").exists() or self.steps > 50:
                time.sleep(0.05)
        return 0, self.pay * action, True, False, {}
'''
STUDY = f"""
environment: {{id: env.py:Slow, files: {{pay: pay.txt}}, max_episode_steps: 1, validation_episodes: 1}}
learner: {{name: q-learning, exploration: 0.5}}
method: random
trials: {TRIALS}
finalists: 1
trial: {{steps: 50}}
final: {{steps: 60}}
baseline: false
"""


def start_node(folder, name, *options):
    """The node cannot see the study's folder."""
    command = f'mount -t tmpfs none "{folder / "study"}" && exec "$@"'
    ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1", "--object-store-memory=80000000"]
    return subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", command, "sh", *ray, "--disable-usage-stats", *options],
        env=os.environ | {"NODE": str(folder / name)},
        start_new_session=True,
    )


def kill(node):
    """Ray's workers lead process groups of their own, but stay in the node's session."""
    for process in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
        try:
            if os.getsid(process) == node.pid:
                os.kill(process, signal.SIGKILL)
        except ProcessLookupError:
            pass
    node.wait()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def main(folder):
    (study := folder / "study").mkdir()
    for name, text in {"env.py": ENVIRONMENT, "study.yaml": STUDY, "pay.txt": "7"}.items():
        (study / name).write_text(text)
    command = [sys.executable, "-m", "bodqn_tuner", "tune", study / "study.yaml", "--out", study / "out", "--workers=1"]
    head_options = ("--head", "--node-ip-address=127.0.0.1", "--include-dashboard=false")

    def finished():
        return Store(study / "out").records["search"]

    for name in ("head", "other"):
        (folder / f"{name}.held").touch()
    head = start_node(folder, "head", *head_options)
    wait_for(Path(os.environ["RAY_TMPDIR"], "ray", "ray_current_cluster").exists)
    tuner = subprocess.Popen([*command, "--ray", ADDRESS], stderr=subprocess.PIPE, text=True)
    wait_for((folder / "head.busy").exists)
    other = start_node(folder, "other", f"--address={ADDRESS}", "--node-ip-address=127.0.0.2")  # it joins late
    wait_for((folder / "other.busy").exists)
    kill(other)
    (folder / "head.held").unlink()
    wait_for((folder / "head.final").exists)
    kill(head)

    errors = tuner.communicate(timeout=60)[1]
    assert (tuner.returncode, errors.splitlines()[-1]) == (2, f"bodqn: --ray {ADDRESS}: {GONE}"), errors
    before = finished()
    assert sorted((record.trial, record.value) for record in before) == [(number, 7) for number in range(TRIALS)]
    assert cli.main(list(map(str, command[3:]))) == 0
    assert (finished(), (study / "out" / "policy.onnx").exists()) == (before, True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
