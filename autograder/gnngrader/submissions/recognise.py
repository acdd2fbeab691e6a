"""Telling which of the lesson's cells each submitted cell is, with or without its metadata."""

import copy
from collections import defaultdict
from collections.abc import Sequence

from nbformat import NotebookNode
from nbgrader.utils import compute_checksum, is_solution

from gnngrader.core.cells import grade_id, without_hidden
from gnngrader.core.syntax import meaning


def recognise(cells: Sequence[NotebookNode], template: NotebookNode) -> list[int | None]:
    """For each cell, its place in the template, or None for a cell of the student's own.

    Several cells may claim one place. Code that is neither graded nor locked counts as their own.
    """
    known = [
        (place, cell)
        for place, cell in enumerate(template.cells)
        if grade_id(cell) or cell.cell_type == "markdown"
    ]
    by_grade_id = {grade_id(cell): place for place, cell in known}
    tagged = {by_grade_id.get(cell.metadata.origin["grade_id"]) for cell in cells}
    by_cell_id = {c.get("id"): place for place, c in known if grade_id(c) and place not in tagged}
    by_text = defaultdict(list)
    for place, original in known:
        by_text[_released_text(original)].append(place)
    by_text.pop("", None)

    places: list[int | None] = []
    previous = -1
    for cell in cells:
        origin = cell.metadata.origin
        found = by_grade_id.get(origin["grade_id"], by_cell_id.get(origin["id"]))
        if found is None and (alike := by_text.get(_text(cell.source))):
            # Two stubs can have the same text, so take the next one along.
            found = next((place for place in alike if place > previous), alike[-1])
        places.append(found)
        previous = previous if found is None else found
    return places


def is_untouched(cell: NotebookNode, original: NotebookNode) -> bool:
    """Whether the student left this cell as it was released, today or in an earlier version."""
    if _text(cell.source) == _released_text(original):
        return True
    is_code_answer = original.cell_type == "code" and is_solution(original)
    if is_code_answer and meaning(cell.source) == meaning(original.source):
        return True
    as_released = copy.copy(original)
    as_released.source = cell.source
    return compute_checksum(as_released) == cell.metadata.origin["checksum"]


def _text(source: str) -> str:
    return " ".join(source.split())


def _released_text(original: NotebookNode) -> str:
    return _text(without_hidden(original.source))
