"""The settings that grading reads from nbgrader_config.py and the command line."""

import math
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import make_url
from traitlets import Integer, List, TraitError, Unicode
from traitlets.config import Config, Configurable

from gnngrader.core.config import CONFIG_FILE
from gnngrader.core.course import Course
from gnngrader.core.halves import PRIVATE_FOLDER
from gnngrader.core.seeds import SECRET_FILE
from gnngrader.errors import CourseError
from gnngrader.sandbox.limits import Limits
from gnngrader.sandbox.run import Sandbox


class Confinement(Configurable):
    """Set as `c.Confinement.memory_mb = 8000`."""

    memory_mb = Integer(Limits.memory_mb, min=100, config=True)
    file_mb = Integer(Limits.file_mb, min=1, config=True)
    disk_mb = Integer(Limits.disk_mb, min=1, config=True)
    processes = Integer(Limits.processes, min=1, config=True)
    total_seconds = Integer(None, min=1, allow_none=True, config=True)
    readable = List(Unicode(), config=True)


@dataclass(frozen=True)
class Settings:
    """Everything beside the work and the lesson that can change a score."""

    limits: Limits
    # nbgrader's settings for the preprocessors that scoring uses.
    outputs: Config
    sandbox: Sandbox = Sandbox()
    strict: bool = False
    # On the clock of `time.monotonic`, where something outside will stop the grader.
    finish_by: float = math.inf

    @classmethod
    def of(cls, course: Course, *, strict: bool = False, backend: str = "fork") -> "Settings":
        config, ours = course.config, _confinement(course)
        seconds = config.Execute.get("timeout", config.ExecutePreprocessor.get("timeout", 30))
        seconds = seconds if seconds and seconds > 0 else None
        limits = Limits(
            seconds=seconds,
            total_seconds=ours.total_seconds or (seconds and max(900, 15 * seconds)),
            memory_mb=ours.memory_mb,
            file_mb=ours.file_mb,
            disk_mb=ours.disk_mb,
            processes=ours.processes,
        )
        readable = tuple(str(course.root / Path(path).expanduser()) for path in ours.readable)
        sandbox = Sandbox(backend, readable=readable, hidden=_private_paths(course))
        sections = {name: config[name] for name in ("IgnorePattern", "LimitOutput")}
        return cls(limits, Config(sections), sandbox, strict)


def _confinement(course: Course) -> Confinement:
    known = Confinement.class_trait_names(config=True)
    if unknown := sorted(set(course.config.Confinement) - set(known)):
        raise CourseError(f"{CONFIG_FILE}: Confinement has no {unknown[0]}, only {known}.")
    try:
        return Confinement(config=course.config)
    except TraitError as error:
        raise CourseError(f"{CONFIG_FILE}: {error}") from error


def _private_paths(course: Course) -> tuple[str, ...]:
    """The course, and each part of it by name, as a part can be a link or be kept elsewhere."""
    steps = ("source", "solution", "submitted", "autograded", "feedback")
    names = [getattr(course.directory, f"{step}_directory") for step in steps]
    names += ["solutions", "attempts", PRIVATE_FOLDER, ".git", CONFIG_FILE, SECRET_FILE, "."]
    names.append(make_url(course.directory.db_url).database or ".")
    return tuple(str(course.root / name) for name in names)
