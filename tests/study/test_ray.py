import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from bodqn_tuner import luggage
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.study.trial import Budget
from support import data, require

NAMESPACES = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def test_a_cluster_that_loses_a_node_and_then_its_head_loses_no_trial(tmp_path):
    usable = shutil.which("ip") and shutil.which("unshare") and subprocess.run([*NAMESPACES, "true"]).returncode == 0
    require(usable, "ip, and namespaces from unshare")
    script = [sys.executable, Path(__file__).with_name("cluster.py"), tmp_path]
    with tempfile.TemporaryDirectory() as short:  # for the paths of Ray's sockets
        quick = {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}
        variables = os.environ | quick | {"RAY_TMPDIR": short, "RAY_USAGE_STATS_ENABLED": "0"}
        variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        subprocess.run([*NAMESPACES, "sh", "-c", 'ip link set lo up && "$@"', "sh", *script], env=variables, check=True)


def test_an_address_that_does_not_answer_gets_one_line_at_once(refusal, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        assert f"{address}: does not answer" in refusal("tune", "--out", tmp_path / "out", "--ray", address)
    for address in ("ray://127.0.0.1:10001", "6379", "127.0.0.1:99999"):
        assert "should be the head's HOST:PORT" in refusal("tune", "--out", tmp_path / "out", "--ray", address)
    assert not (tmp_path / "out").exists()


def test_a_map_travels_with_its_trial(tmp_path):
    folder = shutil.copytree(data("maps/tb3_world"), tmp_path / "map", copy_function=shutil.copyfile)
    config = TrainConfig(environment={"map": next(folder.glob("*.yaml")), "tasks": (), "worlds": 3, "robots": 4})
    trial = replace(config.make_trial({}, 0, Budget(steps=1200)), keep=True)
    expected, packed = run_trial(trial), luggage.pack(trial)
    folder.rename(tmp_path / "gone")
    assert luggage.run_packed(packed, lambda _: None).policy == expected.policy
