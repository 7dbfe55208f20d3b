"""Start-up, latency, memory and CPU of the four nodes at 10 Hz. Run it with `tests/ros/run --python`."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import rclpy

from rig import NODES, Operator, Stack, simulated_robot, spinning

GOALS = [(3.0, 1.0), (0.0, 1.2)]


def usage(stack):
    """Return the seconds of CPU and the megabytes of all the nodes, with shared pages counted once (PSS)."""
    nodes = [process.popen.pid for process in stack.processes.values()]
    children = subprocess.check_output(["pgrep", "-P", ",".join(map(str, nodes))], text=True).split()
    rows = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in nodes + children]
    maps = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in nodes + children]
    kibibytes = sum(int(text.partition("Pss:")[2].split()[0]) for text in maps)
    return sum(int(row[11]) + int(row[12]) for row in rows) / os.sysconf("SC_CLK_TCK"), kibibytes * 1024 / 1e6


def main():
    rclpy.init()
    with simulated_robot("/bench") as robot, spinning(Operator("/bench")) as operator:
        with Stack("/bench", carried=False) as stack:
            stack.start(*NODES)  # fills Numba's cache
        with Stack("/bench", carried=False) as stack:
            began = time.monotonic()
            stack.start(*NODES)
            ready = time.monotonic()
            cpu, _ = usage(stack)
            for goal in GOALS:
                operator.drive_to(*goal)
            (cpu_after, megabytes), seconds = usage(stack), time.monotonic() - ready
        scans = np.array(robot.scans.sent_at)
        commands = np.array([t for t, v, w in robot.commands if v or w])
    # A scan's last command is its action's; an earlier one is the shield's second look at the one before.
    latest = dict(zip(np.searchsorted(scans, commands) - 1, commands, strict=True))
    median, tail = np.percentile([1e3 * (command - scans[scan]) for scan, command in latest.items()], [50, 99])
    print(f"ready in {ready - began:.1f} s; {megabytes:.0f} MB; {(cpu_after - cpu) / seconds:.1%} of a core")
    print(f"scan to cmd_vel over {len(latest)} scans: median {median:.1f} ms, 99% {tail:.1f} ms")


if __name__ == "__main__":
    main()
