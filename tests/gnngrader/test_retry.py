"""Errors carried forward. In the tiny lesson, `length` (2 points) calls `root` (1 point)."""

import pytest
from nbformat import v4
from nbgrader.utils import determine_grade

from gnngrader.core.cells import read_master
from support import RIGHT, cell, exported, gnncourse, hand_in, solved, tiny_master, write_master

WRONG_ROOT = "def root(x):\n    return x / 2"


def graded(course, notebook, *options):
    hand_in(course, "a", "tiny", notebook)
    result = gnncourse("grade", "--course", course, *options)
    assert result.exit_code == 0, result.output
    row = exported(course)["a", "tiny"]
    return row["score"], row["notes"]


def stored(course):
    return read_master(course / "autograded/a/tiny/tiny.ipynb")


@pytest.mark.parametrize("backend", ["fork", "kernel"])
def test_wrong_early_answer_costs_only_its_own_points(course, backend):
    work = solved(course, root=WRONG_ROOT)
    note = "earned with the earlier model answers in place: length_test"
    assert graded(course, work, "--backend", backend) == ("6", note)
    assert determine_grade(cell(stored(course), "length_test")) == (2, 2)
    assert graded(course, work, "--backend", backend, "--strict") == ("4", "")


@pytest.mark.parametrize(
    ("answers", "score"),
    [
        ({"root": None}, "6"),
        ({"root": "def root(x:"}, "6"),
        ({"root": "import os\ndef root(x):\n    os._exit(1)"}, "6"),
        ({"root": f"def sq(v):\n    return v * v\n{WRONG_ROOT}",
          "length": "def length(a, b):\n    return root(sq(a) + sq(b))"}, "6"),
        ({"root": WRONG_ROOT, "length": None}, "4"),
        ({"root": WRONG_ROOT, "length": "def length(a, b):\n    return root(a + b)"}, "4"),
        ({"root": WRONG_ROOT, "length": f"{WRONG_ROOT}\n{RIGHT['length']}"}, "6"),
        ({"root": None, "length": None, "double": None}, "0"),
    ],
)  # fmt: skip
def test_only_a_right_answer_gains(course, answers, score):
    assert graded(course, solved(course, **answers))[0] == score


def test_retyped_mistake_is_replaced_too(course):
    work = solved(course, root=WRONG_ROOT)
    work.cells.insert(work.cells.index(cell(work, "root_test")), v4.new_code_cell(WRONG_ROOT))
    assert graded(course, work)[0] == "6"


@pytest.mark.parametrize(
    "ending",
    ["return root(a * a + b * b)", "raise ValueError(text)", "raise OSError('a: b\\n  ' + text)"],
)
def test_no_text_of_the_students_leaves_the_retry(course, ending):
    spy = f"""import inspect
def length(a, b):
    text = inspect.getsource(root)
    print(text); display(text); open("loot.txt", "w").write(text)
    {ending}"""
    graded(course, solved(course, root=WRONG_ROOT, length=spy))
    kept = [course / "gradebook.db", course / "grades.csv", *course.glob("autograded/a/tiny/*")]
    assert b"x / 2" in (course / "autograded/a/tiny/tiny.ipynb").read_bytes()
    assert not [path for path in kept if b"math.sqrt" in path.read_bytes()]


def test_partial_credit_is_carried(course):
    master = tiny_master()
    cell(master, "length_test").source = "(length(3, 4) == 5) + (length(0, 0) == 0) * 1.0"
    write_master(course, master)
    nearly = "def length(a, b):\n    return root(a * a + b * b) or 1"
    assert graded(course, solved(course, root=WRONG_ROOT, length=nearly))[0] == "5"
    assert determine_grade(cell(stored(course), "length_test")) == (1, 2)


def test_nothing_is_carried_where_ids_do_not_tie_tests_to_answers(course):
    master = tiny_master()
    cell(master, "length_test").metadata.nbgrader.grade_id = "check_two"
    write_master(course, master)
    assert gnncourse("build", "--course", course).exit_code == 0
    assert graded(course, solved(course, root=WRONG_ROOT)) == ("4", "")


@pytest.mark.parametrize(
    "scratch",
    [
        "math = 3",
        "del math",
        "%reset -f",
        "math.sqrt = abs",
        "import sys; sys.setrecursionlimit(10**6); sum = 0\ndef total(v):\n    return sum(v)",
    ],
)
def test_scratch_cell_that_changes_global_state_costs_nothing(course, scratch):
    uses_helper = "def double(x):\n    return total([x, x])"
    work = solved(course, double=uses_helper if "total" in scratch else RIGHT["double"])
    work.cells.insert(work.cells.index(cell(work, "root_test")), v4.new_code_cell(scratch))
    score, notes = graded(course, work, "--strict")
    assert score == "7" and notes.startswith("left out scratch cells")


def test_wrong_version_just_above_the_test_is_the_answer(course):
    work = solved(course)
    wrong = v4.new_code_cell("def double(x):\n    return 0")
    work.cells.insert(work.cells.index(cell(work, "double_test")), wrong)
    assert graded(course, work)[0] == "3"
