import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.parametrize(
    ("requirements", "python", "glibc", "numpy"),
    [("ros2_ws/robot.txt", "3.10", 35, "numpy==1.*"), ("docker/nano.txt", "3.6", 27, "numpy")],
    ids=["a Raspberry Pi with Humble", "a Jetson Nano"],
)
def test_the_robots_dependencies_have_wheels_for_its_computers(tmp_path, requirements, python, glibc, numpy):
    platforms = ["manylinux2014_aarch64", *(f"manylinux_2_{minor}_aarch64" for minor in range(17, glibc + 1))]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", f"--python-version={python}"]
    command += [*(f"--platform={name}" for name in platforms), "-d", tmp_path, "-r", ROOT / requirements, numpy]
    subprocess.run(command, check=True)
    names = {wheel.name.partition("-")[0] for wheel in tmp_path.iterdir()}
    assert "onnx" in names
    assert "torch" not in names
