"""The `bodqn` command."""

import os
import sys
import time
from collections.abc import Sequence

from bodqn_nav.errors import InputError
from bodqn_tuner.cli.arguments import parser


def main(argv: Sequence[str] | None = None) -> int:
    started = time.monotonic()
    try:
        arguments = parser().parse_args(argv)
        arguments.started = started
        # There is one process for each core, and workers inherit this.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        from bodqn_tuner.cli import commands

        getattr(commands, arguments.command)(arguments)
    except InputError as error:
        return _fail(str(error), 2)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except KeyboardInterrupt:
        return _fail("interrupted; 'tune' and 'train' resume when run again", 130)
    return 0


def _fail(cause: str, status: int) -> int:
    print("bodqn:", *cause.splitlines(), file=sys.stderr)
    return status
