"""`--strict` against stock nbgrader, cell by cell, on `nbgrader quickstart`'s course."""

import copy

import nbformat
import pytest

from gnngrader.core.cells import read_master
from support import cell, hand_in, nbgrader, scores_under_each_grader, tagged

PARTIAL = "sum(squares(n) == [i * i for i in range(1, n + 1)] for n in (1, 2, 3, 4)) * 0.75"
SQUARES = "def squares(n):\n    if n < 1: raise ValueError\n    return {}"
ATTEMPTS = {
    "right": SQUARES.format("[i * i for i in range(1, n + 1)]"),
    "from-zero": SQUARES.format("[i * i for i in range(n)]"),
    "right-up-to-two": SQUARES.format("[1, 4][:n]"),
    "noisy": SQUARES.format("__import__('warnings').warn(str(n)) or [1, 4, 9, 16][:n]"),
    "no-python": "def squares(n:",
    "blank": None,
}


@pytest.mark.slow
def test_quickstart_course_with_partial_credit(tmp_path):
    nbgrader(tmp_path, "quickstart", "theirs")
    course = tmp_path / "theirs"
    master = read_master(path := course / "source/ps1/problem1.ipynb")
    master.cells.append(tagged(PARTIAL, "partial", points=3))
    nbformat.write(nbformat.v4.upgrade(master), path)
    nbgrader(course, "generate_assignment", "ps1")
    first, second = (read_master(course / f"release/ps1/problem{n}.ipynb") for n in (1, 2))
    for student, source in ATTEMPTS.items():
        work = copy.deepcopy(first)
        if source:
            cell(work, "squares").source = source
            cell(work, "sum_of_squares").source = "def sum_of_squares(n): return sum(squares(n))"
        hand_in(course, student, "ps1", work, "problem1.ipynb")
        if student != "noisy":
            hand_in(course, student, "ps1", second, "problem2.ipynb")

    found = scores_under_each_grader(course, "ps1", backends=("fork", "kernel"))
    assert found["fork"] == found["kernel"] == found["stock"]
    partial = {key[0]: score for key, score in found["stock"].items() if key[2] == "partial"}
    assert [partial[student] for student in ATTEMPTS] == [3, 0, 1.5, 0, 0, 0]
