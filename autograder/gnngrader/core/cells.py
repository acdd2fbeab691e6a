"""The roles that nbgrader's metadata and our naming give to a notebook's cells."""

import re
from collections.abc import Iterable
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_solution

from gnngrader.errors import CourseError

_HIDDEN_REGION = re.compile(r"^.*BEGIN HIDDEN TESTS.*\n((?s:.*?))^.*END HIDDEN TESTS.*\n?", re.M)
_SOLUTION_MARKER = re.compile(r"^.*(BEGIN|END) SOLUTION.*\n?", re.M)


def read_master(path: Path) -> NotebookNode:
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise CourseError(f"{path} is not a readable notebook: {error}") from error


def grade_id(cell: NotebookNode) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def is_answer(cell: NotebookNode) -> bool:
    """A cell of the student's code, graded by test cells."""
    return cell.cell_type == "code" and is_solution(cell) and not is_grade(cell)


def is_test(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and is_grade(cell) and not is_solution(cell)


def is_written(cell: NotebookNode) -> bool:
    """An answer that a person marks."""
    return is_grade(cell) and is_solution(cell)


def answers(notebook: NotebookNode) -> dict[str, NotebookNode]:
    return {cell.metadata.nbgrader.grade_id: cell for cell in notebook.cells if is_answer(cell)}


def tests_of(notebook: NotebookNode, exercise: str) -> list[NotebookNode]:
    prefix = f"{exercise}_test"
    return [c for c in notebook.cells if is_test(c) and str(grade_id(c)).startswith(prefix)]


def exercise_of(test: str, exercises: Iterable[str]) -> str | None:
    """The answer that a test's id ties it to."""
    tied = [name for name in exercises if test.startswith(f"{name}_test")]
    return max(tied, key=len, default=None)


def hidden_regions(source: str) -> list[str]:
    return _HIDDEN_REGION.findall(source)


def without_hidden(source: str) -> str:
    return _HIDDEN_REGION.sub("", source).rstrip("\n")


def without_solution_markers(source: str) -> str:
    return _SOLUTION_MARKER.sub("", source).rstrip("\n")
