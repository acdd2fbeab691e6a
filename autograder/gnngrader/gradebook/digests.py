"""What a result or a mark is given for, in a form that can be stored and compared.

None of it depends on this package's code, so an upgrade changes no digest.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_solution, is_task

from gnngrader.cells import answers, exercise_of, grade_id, read_master
from gnngrader.course import Course
from gnngrader.gradebook.scores import cell_key
from gnngrader.grading.collect import digest_files, list_files
from gnngrader.seeds import lesson_seed
from gnngrader.syntax import meaning


def master_digest(course: Course, lesson: str) -> str:
    """Changes with the lesson's code, points, files and seed, but not with its prose."""
    folder, masters = course.source(lesson), course.masters(lesson)
    # Beside the lessons lie the header and footer that nbgrader adds to each.
    notebooks = [*masters, *sorted(course.source(".").glob("*.ipynb"))]
    cells = [
        (path.name, grade_id(cell), _points(cell), cell.source if cell.cell_type == "code" else "")
        for path in notebooks
        for cell in read_master(path).cells
        if cell.cell_type == "code" or _points(cell) is not None
    ]
    others = tuple(file for file in list_files(folder) if folder / file not in masters)
    return _digest([cells, digest_files(folder, others), lesson_seed(course.root, lesson)])


def maxima(notebooks: Mapping[str, NotebookNode]) -> dict[str, float]:
    """The points of each cell that has any, by its key."""
    return {
        cell_key(name, str(grade_id(cell))): most
        for name, notebook in notebooks.items()
        for cell in notebook.cells
        if (most := _points(cell)) is not None
    }


def answer_digests(
    notebooks: Mapping[str, NotebookNode], files: Mapping[str, bytes]
) -> dict[str, str]:
    """For each cell with points, what a marker of that cell judges. The notebooks are repaired."""
    found = {}
    for name, notebook in notebooks.items():
        code = answers(notebook)
        for cell in notebook.cells:
            if is_task(cell):
                judged = [_content(each, files) for each in notebook.cells]
            elif is_grade(cell) and is_solution(cell):
                judged = [_content(cell, files)]
            elif is_grade(cell):
                tied = exercise_of(str(grade_id(cell)), code)
                judged = [[meaning(code[each].source)] for each in ([tied] if tied else code)]
            else:
                continue
            found[cell_key(name, str(grade_id(cell)))] = _digest(judged)
    return found


def _content(cell: NotebookNode, files: Mapping[str, bytes]) -> list[Any]:
    """Its words, and the pictures that it holds or names."""
    named = [name for name in sorted(files) if name in cell.source]
    linked = [hashlib.sha256(files[name]).hexdigest() for name in named]
    return [cell.source.split(), cell.get("attachments", {}), linked]


def _points(cell: NotebookNode) -> float | None:
    has_points = is_grade(cell) or is_task(cell)
    return float(cell.metadata.nbgrader.get("points", 0)) if has_points else None


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
