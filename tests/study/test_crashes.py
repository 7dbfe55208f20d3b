import shutil
import subprocess
import sys
from pathlib import Path

from support import require

SCRIPT = [sys.executable, Path(__file__).with_name("crashes.py")]
NAMESPACE = ["unshare", "--map-root-user", "--mount"]


def test_fifty_kills_lose_no_run_and_change_no_policy(tmp_path):
    subprocess.run([*SCRIPT, "kills", tmp_path], check=True)


def test_a_full_disk_gets_one_line_and_loses_no_run(tmp_path):
    require(shutil.which("unshare") and subprocess.run([*NAMESPACE, "true"]).returncode == 0, "namespaces from unshare")
    mounted = ["sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && exec "$@"', tmp_path]
    subprocess.run([*NAMESPACE, *mounted, *SCRIPT, "full_disk", tmp_path], check=True)
