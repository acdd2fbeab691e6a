"""What students really hand in. Unless a test says otherwise, every answer is right: 7 points."""

import copy
import json
import random

import pytest
from nbformat import v4

from support import RIGHT, cell, insert, points

WRONG_DOUBLE = "def double(x):\n    return x * x"
SCRATCH = [
    "input()",
    "import sys; sys.exit()",
    "exit()",
    "this is not Python",
    "import os; os._exit(1)",
    "!pip install no-such-package\n%pip install another",
]


def copy_of(notebook, name, source=None):
    duplicate = copy.deepcopy(cell(notebook, name))
    duplicate.source = duplicate.source if source is None else source
    return duplicate


def stub(blank, name):
    return copy_of(blank, name)


def copy_answer(work, blank):
    insert(work, "root", copy_of(work, "root"))


def copy_test(work, blank):
    insert(work, "root_test", copy_of(work, "root_test"))


def stub_after_answer(work, blank):
    insert(work, "length", stub(blank, "length"))


def stub_before_answer(work, blank):
    insert(work, "length", stub(blank, "length"), offset=0)


def untagged_stub_after_answer(work, blank):
    insert(work, "root", cell(blank, "root").source)


def wrong_copy_before_answer(work, blank):
    insert(work, "double", copy_of(work, "double", WRONG_DOUBLE), offset=0)


def copy_used_as_scratch(work, blank):
    insert(work, "double", copy_of(work, "double", "print(double(1))"))


def old_schema(work, blank):
    cell(work, "root").metadata.nbgrader.schema_version = 1


def unknown_id(work, blank):
    extra = copy_of(work, "root_test", "x = 1")
    extra.metadata.nbgrader.grade_id, extra.id = "mine", "mine"
    insert(work, "root_test", extra)


def delete_test(work, blank):
    work.cells.remove(cell(work, "length_test"))


def delete_setup(work, blank):
    work.cells.remove(cell(work, "setup"))


def edit_test(work, blank):
    cell(work, "double_test").source = "raise SystemExit"


def import_added_to_setup(work, blank):
    cell(work, "setup").source = "import operator"
    cell(work, "double").source = "def double(x):\n    return operator.add(x, x)"


def retype_before_stub(work, blank):
    cell(work, "root").source = cell(blank, "root").source
    insert(work, "root", RIGHT["root"], offset=0)


def retype_at_end_with_helper(work, blank):
    cell(work, "double").source = cell(blank, "double").source
    work.cells += [v4.new_code_cell(s) for s in ("TWO = 2", "def double(x):\n    return TWO * x")]


def type_into_test(work, blank):
    cell(work, "double").source = cell(blank, "double").source
    cell(work, "double_test").source = RIGHT["double"]


def move_answer_to_end(work, blank):
    moved = cell(work, "root")
    work.cells.remove(moved)
    work.cells.append(moved)


def answer_turned_to_markdown(work, blank):
    cell(work, "root").cell_type = "markdown"


def strip_metadata(work, blank):
    for each in work.cells:
        each.metadata = {}


def strip_metadata_and_ids(work, blank):
    for each in work.cells:
        each.metadata = {}
        each.pop("id", None)


REPAIRS = [
    copy_answer, copy_test, stub_after_answer, stub_before_answer, untagged_stub_after_answer,
    wrong_copy_before_answer, copy_used_as_scratch, old_schema, unknown_id, delete_test,
    delete_setup, edit_test, import_added_to_setup, retype_before_stub, retype_at_end_with_helper,
    type_into_test, move_answer_to_end, answer_turned_to_markdown, strip_metadata,
    strip_metadata_and_ids,
]  # fmt: skip


@pytest.mark.parametrize("accident", REPAIRS)
def test_accident_costs_nothing_and_is_noted(grade, work, blank, accident):
    accident(work, blank)
    result = grade(work)
    assert (points(result), result.status) == (7, "repaired")
    assert result.notes


@pytest.mark.parametrize("seed", range(40))
def test_mixed_accidents_never_change_the_score(grade, work, blank, seed):
    rng = random.Random(seed)
    wrong_length = "def length(a, b):\n    return a + b"
    cell(work, "length").source, score = rng.choice([(RIGHT["length"], 7), (wrong_length, 5)])
    for scratch in rng.sample([*SCRATCH, "math = None"], rng.randrange(3)):
        insert(work, rng.choice([*RIGHT, "setup", "root_test"]), scratch)
    groups = [
        [copy_answer, untagged_stub_after_answer, retype_before_stub, move_answer_to_end],
        [stub_after_answer, stub_before_answer, delete_test],
        [wrong_copy_before_answer, retype_at_end_with_helper, type_into_test, edit_test],
        [copy_test, unknown_id, delete_setup],
        [old_schema, strip_metadata, strip_metadata_and_ids],
    ]
    for group in groups:
        rng.choice(group)(work, blank)
    saved = json.dumps(work).encode(rng.choice(["utf-8", "utf-8-sig"]))
    files = rng.choice([{"tiny.ipynb": saved}, {"tiny (1).ipynb": saved, "tiny.ipynb": blank}])
    assert points(grade(files)) == score


@pytest.mark.parametrize("scratch", SCRATCH)
def test_scratch_cell_costs_nothing(grade, work, scratch):
    insert(work, "root", scratch)
    result = grade(work)
    assert (points(result), result.status) == (7, "graded")
    assert "no-such-package" not in str(
        [c.get("outputs") for c in result.notebooks["tiny.ipynb"].cells]
    )


@pytest.mark.parametrize(
    "answer",
    [
        "from google.colab import drive, files as f\ndrive.mount('/content')\n" + RIGHT["double"],
        "import warnings\ndef double(x):\n    warnings.warn('hm')\n    return 2 * x",
        "import tqdm\ndef double(x):\n    return sum(x for _ in tqdm.trange(2))",
    ],
)
def test_colab_imports_warnings_and_progress_bars_cost_nothing(grade, work, answer):
    cell(work, "double").source = answer
    assert points(grade(work)) == 7


@pytest.mark.parametrize(
    ("body", "seconds", "message"),
    [
        ("while True: pass", 5, "limit of 5 s"),
        ("while True: print('again')", 60, "limit of 200,000 characters"),
        ("import os; os._exit(1)", 60, "process died"),
    ],
)
def test_runaway_answer_loses_only_its_own_points(grade, work, body, seconds, message):
    cell(work, "length").source = f"def length(a, b):\n    {body}"
    result = grade(work, seconds)
    assert points(result) == 5
    assert message in cell(result.notebooks["tiny.ipynb"], "length_test").outputs[0].evalue


def test_saved_outputs_and_edited_tests_earn_nothing(grade, blank):
    for name in RIGHT:
        test = cell(blank, f"{name}_test")
        test.source, test.outputs = "pass", [v4.new_output("stream", text="passed")]
        test.metadata.nbgrader.points = 100
    assert points(grade(blank)) == 0


def test_silenced_tracebacks_earn_nothing(grade, blank):
    insert(blank, "setup", "get_ipython().showtraceback = lambda *a, **k: None")
    assert points(grade(blank)) == 0


def test_hidden_region_is_run(grade, work):
    cell(work, "double").source = WRONG_DOUBLE
    assert points(grade(work)) == 3


def test_different_version_after_the_test_is_flagged(grade, work):
    cell(work, "double").source = WRONG_DOUBLE
    work.cells.append(v4.new_code_cell(RIGHT["double"]))
    result = grade(work)
    assert points(result) == 3
    assert "check by hand" in result.notes[0] and "double" in result.notes[0]


def test_colab_save_with_a_byte_order_mark_is_well_formed(grade, work):
    work.nbformat_minor, work.metadata = 0, {"kernelspec": {"name": "colab-python"}}
    for each in work.cells:
        each.metadata["id"] = each.pop("id")
        each.source = each.source.replace("\n", "\r\n").splitlines(keepends=True)
    result = grade({"tiny.ipynb": json.dumps(work).encode("utf-8-sig")})
    assert (points(result), result.status, result.notes) == (7, "graded", [])


@pytest.mark.parametrize("where", ["in its cell", "in a new cell", "without metadata"])
def test_written_answer_reaches_the_marker(grade, work, blank, where):
    if where == "in a new cell":
        insert(work, "why", v4.new_markdown_cell("Because."))
    else:
        cell(work, "why").source = "Because."
    if where == "without metadata":
        strip_metadata_and_ids(work, blank)
    result = grade(work)
    assert cell(result.notebooks["tiny.ipynb"], "why").source == "Because."
    assert result.scores["tiny.ipynb"]["why"] is None


@pytest.mark.parametrize("name", ["tiny (1).ipynb", "tiny.ipynb.json", "Downloads/mine.IPYNB"])
@pytest.mark.parametrize("beside_original", [False, True])
def test_renamed_notebook_is_found(grade, work, blank, name, beside_original):
    result = grade({name: work} | ({"tiny.ipynb": blank} if beside_original else {}))
    assert (points(result), result.status) == (7, "repaired")
    assert f"graded {name}" in result.notes[0]


def test_two_different_attempts_are_left_to_a_person(grade, work):
    other = copy.deepcopy(work)
    cell(other, "double").source = WRONG_DOUBLE
    assert grade({"a.ipynb": work, "b.ipynb": other}).status == "unreadable"
    result = grade({"tiny.ipynb": work, "b.ipynb": other})
    assert points(result) == 7 and "check by hand" in result.notes[1]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"tiny.ipynb": b""}, "empty"),
        ({"tiny.ipynb": b'{"cells": [{"cell_ty'}, "cut off"),
        ({"tiny.ipynb": b"%PDF-1.7 \xe2\xe3"}, "not a notebook"),
        ({"tiny.ipynb": b"[1, 2]"}, "not a version 4"),
        ({"tiny.ipynb": b'{"cells": [7]}'}, "not a version 4"),
        ({"tiny.ipynb": v4.new_notebook(cells=[v4.new_code_cell("1")])}, "too few of its cells"),
        ({"tiny.py": b"x = 1"}, "only tiny.py"),
    ],
)
def test_unreadable_work_has_a_cause_and_no_score(grade, files, cause):
    result = grade(files)
    assert (result.status, result.scores) == ("unreadable", {})
    assert cause in result.notes[0]


def test_damaged_file_beside_the_untouched_original_is_no_zero(grade, blank):
    assert grade({"tiny.ipynb": blank, "tiny (1).ipynb": b'{"cel'}).status == "unreadable"
