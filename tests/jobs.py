"""What the workers run in the tests of dispatch. It imports nothing heavy, so that they start at once."""

import os
import time
from pathlib import Path


def act(job, report):
    """Do as the job's first word says, and count the attempts in the file that is its second."""
    kind, path = job
    with Path(path).open("a") as file:
        file.write(".")
    report("started")
    if kind == "die" or (kind == "die once" and Path(path).read_text() == "."):
        os._exit(9)
    if kind == "hang":
        time.sleep(1000)
    if kind == "raise":
        raise ZeroDivisionError
    return kind
