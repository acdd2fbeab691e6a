"""Every stored number knows what it was given for."""
# ruff: noqa: E501

import shutil

import pytest
from nbformat import v4

from gnngrader.core.course import Course
from gnngrader.gradebook import tables
from sheets import CANVAS, GERMAN_MOODLE, MOODLE
from support import (
    cell,
    collect,
    exercise,
    exported,
    gnncourse,
    hand_in,
    insert,
    mark,
    nbgrader,
    set_points,
    solved,
    succeeds,
    tiny_master,
    write_master,
)

WRONG_ROOT = "def root(x):\n    return x / 2"


def graded(course, work, student="a"):
    hand_in(course, student, "tiny", work)
    return succeeds(course, "grade").output


def outcome(course, student="a"):
    row = exported(course)[student, "tiny"]
    return row["score"], row["status"]


def notes(course, student="a"):
    return exported(course)[student, "tiny"]["notes"]


def reopened(course):
    with Course.open(course).gradebook() as gradebook:
        return tables.rows(gradebook, tables.Reopened, "tiny")


def penalise(course, due="2030-01-01 12:00:00 UTC"):
    with (course / "nbgrader_config.py").open("a") as config:
        config.write('c.LateSubmissionPlugin.penalty_method = "zero"\n')
    with Course.open(course).gradebook() as gradebook:
        gradebook.update_or_create_assignment("tiny", duedate=due)


def test_points_that_made_up_for_a_failed_test_give_way_to_a_pass(course):
    graded(course, solved(course, length="def length(a, b):\n    return a + b"))
    mark(course, "a", 1, name="length_test")
    assert outcome(course) == ("6", "graded")
    assert "a, tiny: from 5 autograded points to 7" in graded(course, solved(course))
    assert outcome(course) == ("7", "graded")
    assert [(r.cell, r.mark, r.most) for r in reopened(course)] == [("tiny/length_test", 1, 2)]


def test_any_other_override_of_changed_code_is_flagged(course):
    graded(course, solved(course))
    mark(course, "a", 0, name="double_test")
    graded(course, solved(course, root=WRONG_ROOT))
    assert outcome(course) == ("2", "graded")
    graded(course, solved(course, double="def double(x):\n    return 2 * x"))
    assert outcome(course) == ("7", "needs_marking")
    assert (
        notes(course) == "check by hand, as double_test had a mark of 0 before the answer changed"
    )


def with_second_cell(course, text):
    work = solved(course, why="Because.")
    insert(work, "why", v4.new_markdown_cell(text))
    return work


def with_picture(course, content):
    work = solved(course, why="![](attachment:a.png)")
    cell(work, "why").attachments = {"a.png": {"image/png": content}}
    return work


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda c: solved(c, why="Because."), solved),
        (lambda c: with_second_cell(c, "It is so."), lambda c: with_second_cell(c, "It is not.")),
        (lambda c: with_picture(c, "AAAA"), lambda c: with_picture(c, "BBBB")),
    ],
)
def test_changed_answer_is_reopened_kept_on_record_and_can_be_confirmed(course, first, second):
    graded(course, first(course))
    mark(course, "a", 3)
    graded(course, second(course))
    assert outcome(course) == ("7", "needs_marking")
    assert notes(course).endswith("why had a mark of 3 before the answer changed")
    succeeds(course, "feedback")
    page = (course / "feedback/a/tiny/tiny.html").read_text(encoding="utf-8")
    assert "not marked yet" in page and "Nearly." not in page
    mark(course, "a", 3)
    succeeds(course, "grade", "--force")
    assert outcome(course) == ("10", "graded")
    assert [(r.mark, r.comment) for r in reopened(course)] == [(3, "Nearly.")]


@pytest.mark.parametrize("answer", ["See the PDF.", None])
def test_mark_reopens_with_a_document_beside_the_notebook(course, answer):
    (path := course / "submitted/a/tiny/my proof.pdf").parent.mkdir(parents=True)
    path.write_text("A proof.")
    graded(course, solved(course, why=answer))
    mark(course, "a", 3)
    path.write_text("Another.")
    succeeds(course, "grade")
    assert outcome(course) == ("7", "needs_marking")


def test_override_reopens_with_a_helper(course):
    def work(body):
        notebook = solved(course, double="def double(x):\n    return twice(x)")
        insert(notebook, "setup", f"def twice(x):\n    return {body}")
        return notebook

    graded(course, work("2 * x + 0.1"))
    mark(course, "a", 3.5, name="double_test")
    graded(course, work("None"))
    assert outcome(course) == ("3", "needs_marking")


def test_mark_stays_through_new_code_new_prose_in_the_master_and_an_unreadable_upload(course):
    graded(course, solved(course, why="Because.", double=None))
    mark(course, "a", 2)
    master = tiny_master()
    master.cells[0].source = "# Tiny, reworded"
    write_master(course, master)
    assert outcome(course) == ("5", "graded")
    hand_in(course, "a", "tiny", solved(course)).write_text("{")
    succeeds(course, "grade")
    assert outcome(course) == ("", "unreadable")
    assert (course / "attempts/a/tiny/graded/tiny.ipynb").exists()
    graded(course, solved(course, why="Because.\n"))
    assert outcome(course) == ("9", "graded")


@pytest.mark.parametrize("regenerate", ["build", "stock", "no"])
@pytest.mark.parametrize(("name", "given", "most"), [("why", 2, 1), ("length_test", 1.5, 0)])
def test_new_maximum_holds_the_export_and_reopens_the_mark(course, regenerate, name, given, most):
    collect(course, {"a_1_99_tiny.ipynb": solved(course, why="Because.")})
    succeeds(course, "grade")
    mark(course, "1", 2)
    mark(course, "1", given, name=name)
    succeeds(course, "feedback")
    set_points(course, name, most)
    if regenerate == "build":
        succeeds(course, "build")
    elif regenerate == "stock":
        nbgrader(course, "generate_assignment", "tiny", "--force")
    assert outcome(course, "1") == ("", "missing")
    (sheet := course / "sheet.csv").write_text(CANVAS, encoding="utf-8")
    options = ("--sheet", sheet, "--rescale", "--partial", "-o", course / "out.csv")
    said = succeeds(course, "export", *options).stderr
    assert "lesson has changed since this was graded: run `gnncourse grade`" in said
    assert (course / "out.csv").read_text(encoding="utf-8") == CANVAS
    succeeds(course, "feedback")
    succeeds(course, "report")
    assert not list(course.glob("feedback/*/*/*.html"))
    assert "Not graded yet: 1" in (course / "report.html").read_text(encoding="utf-8")
    succeeds(course, "grade")
    assert outcome(course, "1") == ("7", "needs_marking")
    assert f"{name} had a mark of {given} before its points changed" in notes(course, "1")


def test_late_penalty_follows_a_mark_and_a_new_due_date_without_grading(course):
    penalise(course)
    path = hand_in(course, "a", "tiny", solved(course, why="Because."))
    path.with_name("timestamp.txt").write_text("2030-01-02 12:00:00 UTC")
    succeeds(course, "grade")
    mark(course, "a", 3)
    assert (outcome(course), notes(course)) == (("0", "graded"), "late penalty of 10")
    penalise(course, due="2030-01-03 12:00:00 UTC")
    assert outcome(course) == ("10", "graded")


def with_due_dates(sheet, separator, titles, due):
    rows = [line.split(separator, 4) for line in sheet.splitlines()]
    for row, new in zip(rows, [titles, *(["", f'"{date}"', ""] for date in due)], strict=True):
        row[4:4] = new
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("plain", "extended"),
    [
        (MOODLE, MOODLE.replace("Submitted", '"Submitted - Extension granted until: Friday, 4 January 2030, 11:59 PM"', 1)),
        (MOODLE, MOODLE.replace("Submitted", '"Submitted - Extension granted until: Friday, January 4, 2030, 11:59 PM"', 1)),
        (GERMAN_MOODLE, GERMAN_MOODLE.replace("Abgegeben", "Abgegeben - Verlängerung bis: Freitag, 4. Januar 2030, 23:59", 1)),
        (MOODLE, with_due_dates(MOODLE, ",", ["Allow submissions from", "Due date", "Cut-off date"], [f"{d} January 2030, 23:59" for d in (4, 1, 1)])),
        (GERMAN_MOODLE, with_due_dates(GERMAN_MOODLE, ";", ["Beginn", "Fällig", "Ende"], [f"{d}. Januar 2030, 23:59" for d in (4, 1, 1)])),
    ],
    ids=["extension", "american", "german", "due date", "german due date"],
)  # fmt: skip
def test_moodles_extension_spares_the_penalty_until_it_is_withdrawn(course, plain, extended):
    penalise(course, due="2030-01-01 23:59:00 UTC")
    files = {"Zoë Ünal_11_assignsubmission_file/tiny.ipynb": solved(course)}
    assert collect(course, files, "--timezone", "UTC", sheet=extended).exit_code == 0
    succeeds(course, "grade")
    assert outcome(course, "zoe@example.org") == ("7", "graded")
    assert notes(course, "zoe@example.org") == "extension until 2030-01-04 23:59 UTC"
    collect(course, files, "--timezone", "UTC", sheet=plain)
    assert outcome(course, "zoe@example.org") == ("0", "graded")


def test_grade_and_export_agree_after_a_student_is_removed(course):
    graded(course, solved(course))
    nbgrader(course, "db", "student", "remove", "a", "--force")
    assert "run `gnncourse grade`" in notes(course)
    assert "Graded 1;" in succeeds(course, "grade").output
    assert outcome(course) == ("7", "graded")


def test_work_that_has_left_keeps_its_score_until_the_lesson_changes(course):
    graded(course, solved(course))
    shutil.rmtree(course / "submitted/a")
    shutil.rmtree(course / "autograded")
    assert outcome(course) == ("7", "graded")
    set_points(course, "root_test", 5)
    assert outcome(course) == ("", "unreadable") and "has left submitted/" in notes(course)


def test_exercise_added_after_hand_in_is_named_as_the_cause(course):
    graded(course, solved(course))
    master = tiny_master()
    master.cells[8:8] = exercise("half(x)", "x / 2", "assert half(4) == 2", 8)
    write_master(course, master)
    nbgrader(course, "generate_assignment", "tiny", "--force")
    assert notes(course).startswith("the lesson has changed")
    succeeds(course, "grade")
    assert outcome(course) == ("7", "graded")
    assert notes(course).startswith("check by hand, as the lesson has gained exercises")
    succeeds(course, "feedback")
    page = (course / "feedback/a/tiny/tiny.html").read_text(encoding="utf-8")
    assert page.count("does not have this exercise") == page.count("You did not answer") == 1


def test_stock_result_exports_flagged_where_it_replaced_ours_and_grade_restores_it(course):
    graded(course, solved(course, root=WRONG_ROOT))
    graded(course, solved(course), "b")
    nbgrader(course, "autograde", "tiny", "--force")
    assert outcome(course) == ("4", "graded") and "check by hand" in notes(course)
    assert (outcome(course, "b"), notes(course, "b")) == (("7", "graded"), "")
    assert "a, tiny: from 4 autograded points to 6" in succeeds(course, "grade").output
    assert outcome(course) == ("6", "graded")


def test_stock_result_is_held_when_its_work_or_master_changes(course):
    for student in "ab":
        hand_in(course, student, "tiny", solved(course, why="Because."))
    nbgrader(course, "autograde", "tiny")
    mark(course, "a", 3)
    mark(course, "b", 3)
    hand_in(course, "a", "tiny", solved(course, why="For another reason."))
    assert (outcome(course), outcome(course, "b")) == (("", "missing"), ("10", "graded"))
    master = tiny_master()
    cell(master, "root_test").source = "assert root(16) == 4"
    write_master(course, master)
    assert outcome(course, "b") == ("", "missing")
    succeeds(course, "grade")
    assert (outcome(course), outcome(course, "b")) == (("7", "needs_marking"), ("10", "graded"))


def test_graded_notebook_that_is_gone_is_rebuilt_and_gets_no_empty_page(course):
    graded(course, solved(course))
    shutil.rmtree(course / "autograded/a/tiny")
    assert "No new page for a" in succeeds(course, "feedback").stderr
    assert "Graded 1;" in succeeds(course, "grade").output
    assert "Wrote 1 page" in succeeds(course, "feedback").output


def test_one_student_alone_can_be_graded(course):
    for student in "ab":
        hand_in(course, student, "tiny", solved(course))
    assert "Graded 1; 0 had not" in succeeds(course, "grade", "--student", "b").output
    assert (outcome(course), outcome(course, "b")) == (("", "missing"), ("7", "graded"))
    assert gnncourse("grade", "--student", "c", "--course", course).exit_code == 2
