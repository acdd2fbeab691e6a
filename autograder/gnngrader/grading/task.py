"""The function that threads or Dask map over the submissions."""

import sys
import threading
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gnngrader.cells import grade_id, is_test
from gnngrader.errors import CourseError, stops_everyone
from gnngrader.execution.fork import CannotFork
from gnngrader.grading.collect import digest_files
from gnngrader.grading.lesson import Lesson
from gnngrader.grading.options import Settings
from gnngrader.grading.score import Result, grade_files
from gnngrader.packages import PACKAGES, package_files, package_folder


@dataclass(frozen=True)
class Job:
    """What all the submissions of one lesson share, in one run of `grade`."""

    lesson: Lesson
    settings: Settings
    code_digest: str
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)


# The last job that this process has proved itself on, and the back end that did so or the fault.
_proved: dict[str, str | CourseError] = {}
_proving = threading.Lock()


def code_digest() -> str:
    """Changes with the code and data of the checks and the grader."""
    return "".join(digest_files(package_folder(name), package_files(name)) for name in PACKAGES)


def grade_task(files: Mapping[str, bytes], job: Job) -> Result:
    settings = _on_backend(job.settings, _proved_backend(job))
    try:
        return grade_files(files, job.lesson, settings)
    except CannotFork:
        return grade_files(files, job.lesson, _on_backend(settings, "kernel"))
    except Exception as error:
        return failed_on(error)


def failed_on(error: Exception) -> Result:
    """One odd file must not stop the class."""
    if stops_everyone(error):
        raise error
    cause = error.strerror if isinstance(error, OSError) else None
    return Result("unreadable", [f"the grader failed on it with {cause or type(error).__name__}"])


def _on_backend(settings: Settings, backend: str) -> Settings:
    return replace(settings, sandbox=replace(settings.sandbox, backend=backend))


def _proved_backend(job: Job) -> str:
    """Each machine grades the model answer first: a fault there would cost the class points."""
    with _proving:
        if job.run_id not in _proved:
            _proved.clear()
            try:
                _proved[job.run_id] = _prove(job)
            except CourseError as error:
                _proved[job.run_id] = error
        if isinstance(outcome := _proved[job.run_id], CourseError):
            raise outcome
        return outcome


def _prove(job: Job) -> str:
    if code_digest() != job.code_digest:
        raise CourseError("A worker has another version of gnncourse. Install this one on each.")
    can_fork = job.settings.sandbox.backend == "fork" and sys.platform == "linux"
    for backend in ("fork", "kernel") if can_fork else ("kernel",):
        settings = replace(_on_backend(job.settings, backend), strict=True)
        try:
            fault = _fault(grade_files(job.lesson.masters, job.lesson, settings))
        except CannotFork:
            continue
        if not fault:
            return backend
    raise CourseError(f"{job.lesson.name} was not graded, because its model answer {fault}")


def _fault(result: Result) -> str:
    for name, notebook in result.notebooks.items():
        for cell in filter(is_test, notebook.cells):
            if result.scores[name][str(grade_id(cell))] != cell.metadata.nbgrader.points:
                errors = [o for c in notebook.cells for o in c.get("outputs", []) if "ename" in o]
                cause = " ".join(f"{errors[0].ename}: {errors[0].evalue}".split()) if errors else ""
                return f"loses points in {grade_id(cell)}. {cause}"
    return f"is unreadable: {'; '.join(result.notes)}" if result.status == "unreadable" else ""
