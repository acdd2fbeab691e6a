"""Grading one piece of work without a gradebook, for `check` and Gradescope."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gnngrader.core.course import Course
from gnngrader.grading.lesson import load_lesson
from gnngrader.grading.score import Result
from gnngrader.grading.settings import Settings
from gnngrader.grading.task import Job, code_digest, grade_task
from gnngrader.grading.workers import threads
from gnngrader.submissions.reading import Submission, Unreadable


def grade_one(
    course: Course,
    lesson: str,
    folder: Path,
    files: tuple[Path, ...],
    warn: Callable[[str], None],
    finish_by: float = math.inf,
) -> Result:
    """`finish_by` is on the clock of `time.monotonic`."""
    try:
        content = Submission("", lesson, folder, files).read()
    except Unreadable as error:
        return Result("unreadable", [str(error)])
    job = Job(
        load_lesson(course, lesson),
        replace(Settings.of(course), finish_by=finish_by),
        code_digest(),
    )
    with threads(1, warn) as workers:
        return workers.executor.submit(grade_task, content, job).result()
