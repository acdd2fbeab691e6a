"""`grade` and `export` on a course folder, through a term's changes."""

import pytest

from gnngrader.core.course import Course
from gnngrader.submissions import reading as collect
from support import (
    RIGHT,
    cell,
    exercise,
    exported,
    gnncourse,
    hand_in,
    mark,
    nbgrader,
    solved,
    succeeds,
    tiny_master,
    write_master,
)  # fmt: skip


def grade(course, *options):
    return succeeds(course, "grade", *options).output


def outcome(course, student):
    row = exported(course)[student, "tiny"]
    return row["score"], row["max_score"], row["status"]


def test_every_status_reaches_the_export(course):
    hand_in(course, "right", "tiny", solved(course))
    hand_in(course, "blank", "tiny", solved(course, **dict.fromkeys(RIGHT)))
    hand_in(course, "essay", "tiny", solved(course, why="Because.", double=None))
    hand_in(course, "renamed", "tiny", solved(course), "tiny (1).ipynb")
    hand_in(course, "broken", "tiny", solved(course)).write_text("{")
    (course / "submitted" / "absent").mkdir()
    before = {p: p.read_bytes() for p in course.glob("submitted/*/*/*")}
    grade(course)
    rows = exported(course)
    assert list(rows["right", "tiny"]) == [
        "student_id", "assignment", "score", "max_score", "status", "notes",
    ]  # fmt: skip
    assert {student: (row["score"], row["status"]) for (student, _), row in rows.items()} == {
        "right": ("7", "graded"),
        "blank": ("0", "graded"),
        "essay": ("3", "needs_marking"),
        "renamed": ("7", "repaired"),
        "broken": ("", "unreadable"),
        "absent": ("", "missing"),
    }
    assert {p: p.read_bytes() for p in before} == before
    nbgrader(course, "generate_feedback", "tiny")
    assert len(list(course.glob("feedback/*/tiny/tiny.html"))) == 4


def test_only_changed_work_is_graded_again(course):
    hand_in(course, "a", "tiny", solved(course, double=None))
    hand_in(course, "b", "tiny", solved(course))
    assert "Graded 2;" in grade(course)
    assert "Graded 0;" in grade(course)
    hand_in(course, "a", "tiny", solved(course))
    assert "handed in again" in exported(course)["a", "tiny"]["notes"]
    assert "Graded 1;" in grade(course)
    assert outcome(course, "a") == ("7", "10", "graded")
    assert "Graded 2;" in grade(course, "--force", "--strict", "--jobs", 1)


def test_marks_survive_tests_being_fixed_added_and_removed(course):
    hand_in(course, "a", "tiny", solved(course, why="Because."))
    grade(course)
    mark(course, "a", 2.5)
    assert outcome(course, "a") == ("9.5", "10", "graded")

    master = tiny_master()
    cell(master, "root_test").source = "assert root(16) == 4"
    write_master(course, master)
    assert "Graded 1;" in grade(course)
    assert outcome(course, "a") == ("9.5", "10", "graded")

    master.cells[5:8] = exercise("half(x)", "x / 2", "assert half(4) == 2", 8)
    write_master(course, master)
    assert "The old gradebook is" in gnncourse("build", "--course", course).output
    assert len(list(course.glob("gradebook-*.db"))) == 1
    assert outcome(course, "a") == ("", "16", "missing")
    grade(course)
    assert outcome(course, "a") == ("7.5", "16", "repaired")
    with Course.open(course).gradebook() as gradebook:
        assert gradebook.find_comment("why", "tiny", "tiny", "a").comment == "Nearly."


@pytest.mark.parametrize("first", ["Because.", None])
def test_answer_changed_after_marking_goes_back_to_the_marker(course, first):
    hand_in(course, "a", "tiny", solved(course, why=first))
    grade(course)
    mark(course, "a", 1)
    hand_in(course, "a", "tiny", solved(course, why="By Pythagoras's theorem."))
    grade(course)
    assert outcome(course, "a") == ("7", "10", "needs_marking")
    mark(course, "a", 3)
    assert outcome(course, "a") == ("10", "10", "graded")


def test_nobody_is_graded_when_the_model_answer_fails(course):
    master = tiny_master()
    cell(master, "root_test").source = "assert root(9) == 4, 'a typo'"
    write_master(course, master)
    hand_in(course, "a", "tiny", solved(course))
    result = gnncourse("grade", "--course", course)
    assert result.exit_code == 1
    assert "root_test" in result.stderr and "a typo" in result.stderr
    row = exported(course)["a", "tiny"]
    assert row["score"] == "" and "not graded" in row["notes"]


def test_late_penalty_and_extension_go_through_nbgrader(course):
    with (course / "nbgrader_config.py").open("a") as config:
        config.write('c.LateSubmissionPlugin.penalty_method = "zero"\n')
    path = hand_in(course, "a", "tiny", solved(course))
    path.with_name("timestamp.txt").write_text("2030-01-02 12:00:00 UTC")
    with Course.open(course).gradebook() as gradebook:
        gradebook.update_or_create_assignment("tiny", duedate="2030-01-01 12:00:00 UTC")
    grade(course)
    assert outcome(course, "a")[0] == "0"
    assert exported(course)["a", "tiny"]["notes"] == "late penalty of 7"
    with Course.open(course).gradebook() as gradebook:
        gradebook.grant_extension("tiny", "a", days=2)
    grade(course)
    assert outcome(course, "a")[0] == "7"


def test_work_graded_by_stock_nbgrader_is_exported(course):
    hand_in(course, "a", "tiny", solved(course, length=None))
    nbgrader(course, "autograde", "tiny")
    assert outcome(course, "a") == ("5", "10", "graded")


def test_oversized_work_and_bad_timestamps_are_unreadable(course, monkeypatch):
    monkeypatch.setattr(collect, "MOST_BYTES", 100_000)
    hand_in(course, "big", "tiny", solved(course, why="long " * 30_000))
    hand_in(course, "undated", "tiny", solved(course)).with_name("timestamp.txt").write_text("soon")
    grade(course)
    rows = exported(course)
    assert {row["status"] for row in rows.values()} == {"unreadable"}
    assert "past the limit" in rows["big", "tiny"]["notes"]
    assert "timestamp.txt" in rows["undated", "tiny"]["notes"]


def test_students_text_is_never_a_formula(course):
    hand_in(course, "=1+1", "tiny", solved(course), "@sum.ipynb").write_text("")
    grade(course)
    assert exported(course)["'=1+1", "tiny"]["notes"].startswith("'@sum.ipynb")


def test_notebook_in_the_wrong_folder_is_reported(course):
    path = hand_in(course, "a", "Tiny lesson", solved(course))
    assert f"{path} is in no lesson's folder" in grade(course)
