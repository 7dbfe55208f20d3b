"""Finding a Python that has Gazebo's bindings. It need not be the one that runs bodqn."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bodqn_nav.errors import Unavailable

SERVER = Path(__file__).with_name("server.py")
CHOICE = "BODQN_GAZEBO_PYTHON"
GUI = "BODQN_GAZEBO_GUI"
"""Set this variable to 1 to open Gazebo's window."""


class Installation(NamedTuple):
    python: Path

    def command(self, *arguments: object) -> list[str]:
        # Run as `python server.py`, the script's neighbours could shadow the modules of Gazebo's Python.
        run = f"import runpy, sys; sys.argv.pop(0); runpy.run_path({str(SERVER)!r}, run_name='__main__')"
        return [str(self.python), "-c", run, str(SERVER), *map(str, arguments)]

    def environment(self) -> dict[str, str]:
        """Return the variables for its processes. A conda environment is activated, and kept apart from ROS's."""
        prefix, variables = self.python.parent.parent, dict(os.environ)
        if (prefix / "conda-meta").is_dir():
            for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "GZ_CONFIG_PATH"):
                variables.pop(name, None)
            variables["PATH"] = f"{prefix / 'bin'}{os.pathsep}{variables.get('PATH', '')}"
            variables |= {"CONDA_PREFIX": str(prefix), "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next")}
        return variables


@functools.cache
def find_gazebo() -> Installation:
    chosen, program = os.environ.get(CHOICE), shutil.which("gz") or shutil.which("ign")
    usual = [
        Path(sys.prefix).with_name(".venv-gazebo") / "bin" / "python",  # from `make gazebo`
        Path(sys.executable),
        *([Path(program).with_name("python3"), Path("/usr/bin/python3")] if program else []),
    ]
    problems = []
    for python in filter(Path.is_file, [Path(shutil.which(chosen) or chosen)] if chosen else usual):
        candidate = Installation(python)
        probe = subprocess.run(candidate.command(), env=candidate.environment(), capture_output=True, text=True)
        if probe.returncode == 0:
            return candidate
        problems += probe.stderr.strip().splitlines()[-1:]
    cause = min(problems, key=lambda problem: "no module gz.sim8" in problem, default="no such file")
    if chosen:
        raise Unavailable(f"{CHOICE} is {chosen}, which cannot import Gazebo's bindings: {cause}")
    if program:
        raise Unavailable(
            f"Gazebo is installed, but not the Python bindings of Harmonic or Ionic ({cause}); run 'make gazebo', or "
            "upgrade ROS's gz-*-vendor packages, or install python3-gz-sim8 or -sim9 with its -transport and -msgs"
        )
    raise Unavailable("Gazebo is not installed; run 'make gazebo', or install Harmonic or Ionic with Python bindings")
