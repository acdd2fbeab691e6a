"""Course folders as each format version stored them. They are never regenerated."""

import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support import exported, set_points, succeeds

ZOE = "zoe@example.org"


@pytest.fixture(params=["v1"])
def course(request, tmp_path):
    course = shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "course")
    with closing(sqlite3.connect(course / "gradebook.db")) as database:
        database.executescript((course / "gradebook.sql").read_text(encoding="utf-8"))
    return course


def test_stored_course_opens_whole_and_grades_the_same(course):
    with (course / "grades.csv").open(encoding="utf-8", newline="") as file:
        stored = list(csv.DictReader(file))
    assert list(exported(course).values()) == stored
    assert "Graded 2;" in succeeds(course, "grade").output
    assert list(exported(course).values()) == stored
    succeeds(course, "feedback")
    assert "Nearly." in (course / "feedback" / ZOE / "tiny/tiny.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("math.sqrt(x)", "x**0.5", "repaired"), ("Because", "For", "needs_marking")],
)
def test_stored_mark_is_tied_to_the_answer_that_was_graded(course, old, new, status):
    path = course / "submitted" / ZOE / "tiny/tiny (1).ipynb"
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    assert exported(course)[ZOE, "tiny"]["score"] == ""
    succeeds(course, "grade")
    assert exported(course)[ZOE, "tiny"]["status"] == status


def test_stored_result_is_tied_to_the_master_that_graded_it(course):
    set_points(course, "why", 2)
    assert exported(course)[ZOE, "tiny"]["score"] == ""
    succeeds(course, "grade")
    assert exported(course)[ZOE, "tiny"]["status"] == "needs_marking"
