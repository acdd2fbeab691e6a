"""What the commands show: tables, progress bars and errors."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID
from rich.table import Column, Table

from gnngrader.core.config import put_scripts_on_path
from gnngrader.core.text import printable
from gnngrader.errors import CourseError


def one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return printable(" ".join(str(error).split()))


def warn(message: str) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr, flush=True)


def _console() -> Console:
    # Without markup, a file named [red].ipynb is printed as it is.
    return Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160
    )


def print_grades(rows: Iterable[Any]) -> None:
    """The export's rows, as a table."""
    headings = [Column(name, overflow="fold") for name in ("student", "lesson", "status", "notes")]
    headings.insert(2, Column("score", justify="right", no_wrap=True))
    table = Table(*headings, box=SIMPLE_HEAD)
    for row in rows:
        score = "" if row.score is None else f"{row.score:g} / {row.max_score:g}"
        texts = (row.student_id, row.assignment, score, row.status, row.notes)
        table.add_row(*map(printable, texts))
    _console().print(table)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A function `(title, done, total)` that draws one bar for each title."""
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=_console(), disable=not sys.stdout.isatty()) as bars:

        def update(title: str, done: int, total: int) -> None:
            if title not in tasks:
                tasks[title] = bars.add_task(title)
            bars.update(tasks[title], completed=done, total=total)

        yield update


def open_jupyterlab(folder: Path, notebook: Path, *, browser: bool) -> None:
    """Run JupyterLab in this terminal until the learner stops it."""
    put_scripts_on_path()
    page = f"/lab/tree/{notebook.relative_to(folder).as_posix()}"
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url={page}"]
    command += [] if browser else ["--no-browser"]
    command += ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    if status := subprocess.run(command, cwd=folder, check=False).returncode:
        raise CourseError(f"JupyterLab stopped with status {status}; its messages are above.")
