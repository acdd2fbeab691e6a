"""Classes of model-written submissions, and commands timed as a user runs them."""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat
import psutil

from gnngrader.authoring.samples import mixed_answers, with_answers
from gnngrader.authoring.scaffold import init_course
from gnngrader.core.cells import read_master
from gnngrader.core.course import Course

OURS = [sys.executable, "-c", "from gnngrader.cli import main; main()"]
STOCK = [sys.executable, "-m", "nbgrader"]


def submissions(course: Course, lesson: str) -> Iterator[nbformat.NotebookNode]:
    """No two are alike, and each carries a solved notebook's outputs, plots and all."""
    name = f"{lesson}.ipynb"
    release = read_master(course.release(lesson) / name)
    solved = read_master(Path(__file__).parents[1] / "solutions" / lesson / name)
    outputs = {cell.id: cell.outputs for cell in solved.cells if cell.cell_type == "code"}
    for cell in release.cells:
        if cell.id in outputs:
            cell.outputs = outputs[cell.id]
    attempts = mixed_answers(lesson, read_master(course.source(lesson) / name), seed=0)
    for number, sources in enumerate(attempts):
        yield with_answers(release, {k: f"{v}\n# student {number}" for k, v in sources.items()})


def make_class(folder: Path, lessons: Sequence[str], students: int) -> Course:
    course = init_course(folder, lessons)
    for lesson in lessons:
        for number, work in enumerate(itertools.islice(submissions(course, lesson), students)):
            (target := course.submitted(lesson, f"s{number:03}")).mkdir(parents=True)
            nbformat.write(work, target / f"{lesson}.ipynb")
    return course


@dataclass(frozen=True)
class Cost:
    seconds: float
    # Of the whole machine, so that no process of the grader's goes uncounted.
    cpu_seconds: float
    parent_mb: float


def timed(command: Sequence[str | Path], folder: Path) -> Cost:
    start, busy, peak = time.perf_counter(), _busy_seconds(), 0
    with (folder / "log.txt").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    if process.returncode:
        sys.exit((folder / "log.txt").read_text())
    return Cost(time.perf_counter() - start, _busy_seconds() - busy, peak / 1e6)


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system
