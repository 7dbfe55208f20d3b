"""What the commands show in a terminal."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

LOG_PERIOD = 15.0

ShowProgress = Callable[[str, float, float | None], None]
"""Takes what is going on, the share that is done, and the seconds left if they are known."""


@contextlib.contextmanager
def progress() -> Iterator[ShowProgress]:
    """Show a live bar on standard error, or, where that is no terminal, a line now and then."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    ) as bar:
        task, logged_at = bar.add_task("starting", total=1.0), time.monotonic()
        first: tuple[float, float] | None = None

        def show(activity: str, share: float, seconds_left: float | None) -> None:
            nonlocal logged_at, first
            now = time.monotonic()
            first = first or (now, share)
            if seconds_left is None and share > first[1]:
                seconds_left = (now - first[0]) * (1 - share) / (share - first[1])
            if seconds_left is not None:
                activity += " ({}:{:02} left)".format(*divmod(math.ceil(seconds_left), 60))
            bar.update(task, description=activity, completed=share)
            if not console.is_terminal and now - logged_at > LOG_PERIOD:
                console.print(activity)
                logged_at = now

        yield show


def print_table(header: list[str], rows: list[list[str]], numbers: bool = True) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index and numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)
    console.print()


def print_files(files: dict[Any, str]) -> None:
    print_table(["file", "what it is"], [[str(path), text] for path, text in files.items()], numbers=False)
