import os
import subprocess
import sys

from support import ROOT

STUDY = """
environment: {worlds: 8, robots: 8, tasks: [dynamic_agents]}
trials: 2
trial: {steps: 2000}
final: {steps: 2000}
test_episodes: 1
space: {width: [8, 16]}
"""


def test_the_wheel_built_from_the_source_archive_tunes_outside_the_checkout(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    python("-m", "build", "--outdir", tmp_path, ROOT)
    python("-m", "pip", "install", "--quiet", "--no-deps", "--target", "site", *tmp_path.glob("*.whl"))
    shipped = python("-c", "from bodqn_nav.policy.file import SHIPPED; print(*SHIPPED.glob('*.onnx'), sep='\\n')")
    folder = tmp_path / "site/bodqn_nav/models"
    assert sorted(shipped.splitlines()) == [str(folder / f"turtlebot3_{name}.onnx") for name in ("burger", "waffle_pi")]
    (tmp_path / "study.yaml").write_text(STUDY)
    python("site/bin/bodqn", "tune", "study.yaml", "--out", "out", "--workers", "1", "--method", "random")
    assert {"policy.onnx", "best.yaml", "report.html", "study.db"} <= {
        path.name for path in (tmp_path / "out").iterdir()
    }
