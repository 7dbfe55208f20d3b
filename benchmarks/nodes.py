"""Start-up, latency, memory and CPU of the four nodes at 10 Hz: `tests/ros/run --python nodes.py [RAYS]`."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import rclpy

from bodqn_tuner.evaluation.lidars import LIDARS
from rig import NODES, Operator, Stack, simulated_robot, spinning

GOALS = [(3.0, 1.0), (0.0, 1.2)]


def usage(node):
    """Return the seconds of CPU and the megabytes of a node and its children, which share their shared pages (PSS)."""
    children = subprocess.run(["pgrep", "-P", str(node.popen.pid)], capture_output=True, text=True).stdout.split()
    folders = [Path(f"/proc/{pid}") for pid in (node.popen.pid, *children)]
    rows = [(folder / "stat").read_text().rpartition(")")[2].split() for folder in folders]
    kibibytes = sum(int((folder / "smaps_rollup").read_text().partition("Pss:")[2].split()[0]) for folder in folders)
    return sum(int(row[11]) + int(row[12]) for row in rows) / os.sysconf("SC_CLK_TCK"), kibibytes * 1024 / 1e6


def main(rays="400"):
    LIDARS["lds-03"] = replace(LIDARS["lds-03"], rays=(int(rays), int(rays)))
    rclpy.init()
    with simulated_robot("/bench") as robot, spinning(Operator("/bench")) as operator:
        with Stack("/bench", carried=False) as stack:
            stack.start(*NODES)  # fills Numba's cache
        with Stack("/bench", carried=False) as stack:
            began = time.monotonic()
            stack.start(*NODES)
            ready = time.monotonic()
            before = {name: usage(node)[0] for name, node in stack.processes.items()}
            for goal in GOALS:
                operator.drive_to(*goal)
            after, seconds = {name: usage(node) for name, node in stack.processes.items()}, time.monotonic() - ready
        scans = np.array(robot.scans.sent_at)
        commands = np.array([t for t, v, w in robot.commands if v or w])
    # A scan's last command is its action's; an earlier one is the shield's second look at the one before.
    latest = dict(zip(np.searchsorted(scans, commands) - 1, commands, strict=True))
    median, tail = np.percentile([1e3 * (command - scans[scan]) for scan, command in latest.items()], [50, 99])
    print(f"all ready in {ready - began:.1f} s")
    for name, (cpu, megabytes) in after.items():
        print(
            f"{name}: {before[name]:.1f} s to start; {(cpu - before[name]) / seconds:.1%} of a core; {megabytes:.0f} MB"
        )
    print(f"scan to cmd_vel over {len(latest)} scans: median {median:.1f} ms, 99% {tail:.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
