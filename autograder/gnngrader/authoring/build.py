"""Generating release/ and solutions/ from source/, and telling when they are stale."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from gnngrader.authoring.convert import converted
from gnngrader.authoring.rules import broken_rules
from gnngrader.authoring.solutions import executed_solution, solution_text
from gnngrader.cells import read_master
from gnngrader.course import Course
from gnngrader.files import write_whole


def write_release(course: Course, lesson: str) -> None:
    with converted(course, lesson) as folder:
        for path in filter(Path.is_file, folder.rglob("*")):
            target = course.release(lesson) / path.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            write_whole(target, path.read_bytes())
            shutil.copymode(path, target)


def write_solutions(course: Course, lesson: str) -> None:
    for path in course.masters(lesson):
        solution = executed_solution(path)
        course.solutions(lesson).mkdir(parents=True, exist_ok=True)
        text = nbformat.writes(solution) + "\n"
        write_whole(course.solutions(lesson) / path.name, text.encode())


def problems(course: Course, lesson: str, *, staleness: bool) -> Iterator[str]:
    for path in course.masters(lesson):
        yield from (f"{path.name}, {problem}" for problem in broken_rules(read_master(path)))
    if staleness:
        yield from _stale_files(course, lesson)


def _stale_files(course: Course, lesson: str) -> Iterator[str]:
    """Generated notebooks whose sources or metadata differ from a fresh build's."""
    with converted(course, lesson) as folder:
        for path in course.masters(lesson):
            expected = {course.release(lesson) / path.name: read_master(folder / path.name)}
            # A course made by `init` has no solutions/ until its first build.
            if course.solutions(".").exists():
                expected[course.solutions(lesson) / path.name] = solution_text(read_master(path))
            for target, notebook in expected.items():
                if not _is_current(target, notebook):
                    state = "stale" if target.exists() else "missing"
                    yield f"{target} is {state}: run `gnncourse build {lesson}`"


def _is_current(path: Path, expected: NotebookNode) -> bool:
    return path.exists() and _without_outputs(read_master(path)) == _without_outputs(expected)


def _without_outputs(notebook: NotebookNode) -> list[Any]:
    return [notebook.metadata, *((c.cell_type, c.source, c.metadata) for c in notebook.cells)]
