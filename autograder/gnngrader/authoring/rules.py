"""The authoring rules: what a master must obey so that it grades rightly and leaks nothing."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from nbformat import NotebookNode
from nbgrader.utils import is_solution

from gnngrader.core.cells import (
    answers,
    exercise_of,
    grade_id,
    is_answer,
    is_test,
    is_written,
    tests_of,
)
from gnngrader.core.halves import check_calls
from gnngrader.core.syntax import definitions, parse

_HEADING = re.compile(r"\*\*(?:Exercise|Question)\b[^\n]*?\((\d+(?:\.\d+)?) points?\b")
# Other calls may return a value, which nbgrader would read as partial credit.
_RETURNS_NOTHING = re.compile(r"(gnncourse\.check|gnngrader\.check|print|([\w.]+\.)?assert\w*)\(")


def broken_rules(master: NotebookNode) -> Iterator[str]:
    tied = [test for name in answers(master) for test in tests_of(master, name)]
    for number, cell in enumerate(master.cells, start=1):
        problems = list(_cell_problems(cell))
        if is_test(cell) and cell not in tied:
            problems.append("a test's id must start with `<an answer cell's id>_test`")
        elif is_test(cell):
            own = exercise_of(str(grade_id(cell)), answers(master))
            others = sorted({name for _, name, _ in check_calls(cell.source) if name != own})
            problems += (f"it is a test of {own}, but calls the check of {n}" for n in others)
        yield from (f"cell {number} ({grade_id(cell) or 'no id'}): {p}" for p in problems)
    for name, count in Counter(filter(None, map(grade_id, master.cells))).items():
        if count > 1:
            yield f"{name}: {count} cells have this id"
    for name, cell in answers(master).items():
        if definitions(cell.source) != [name]:
            yield f"{name}: an answer cell must define one function or class, named as its id"
        if not tests_of(master, name):
            yield f"{name}: it has no test cell"


def _cell_problems(cell: NotebookNode) -> Iterator[str]:
    if is_solution(cell) and "BEGIN SOLUTION" not in cell.source:
        yield "an answer cell needs a solution region"
    if cell.cell_type != "code":
        return
    if cell.outputs or cell.execution_count is not None:
        yield "a master has no outputs; clear them"
    tree = parse(cell.source)
    if tree is None:
        yield "it is not valid Python"
    elif is_test(cell):
        yield from _test_problems(tree.body)


def _test_problems(statements: list[ast.stmt]) -> Iterator[str]:
    if not statements:
        yield "an empty test would give full marks"
    elif isinstance(statements[-1], ast.Expr) and not _RETURNS_NOTHING.match(
        ast.unparse(statements[-1])
    ):
        yield "a test must not end in a value, which nbgrader reads as partial credit"


def misstated_points(master: NotebookNode) -> Iterator[str]:
    """Where the last heading above an answer gives other points than it can earn."""
    stated = None
    for cell in master.cells:
        if is_answer(cell) or is_written(cell):
            graded = [cell] if is_written(cell) else tests_of(master, str(grade_id(cell)))
            real = sum(float(each.metadata.nbgrader.get("points", 0)) for each in graded)
            if stated is not None and stated != real:
                yield f"{grade_id(cell)}: its heading gives {stated:g} points, its cells {real:g}"
            stated = None
        elif cell.cell_type == "markdown" and (found := _HEADING.findall(cell.source)):
            stated = float(found[-1])
