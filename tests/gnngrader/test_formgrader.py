"""Formgrader's marking and its buttons, in a real browser."""

import sys

import nbformat
import pytest

from browser import browser_page, jupyter_server, log_in
from gnngrader.core.cells import answers, read_master
from gnngrader.core.course import Course
from support import (
    cell,
    exercise,
    exported,
    hand_in,
    nbgrader,
    solved,
    succeeds,
    tiny_master,
    write_master,
)

pytestmark = pytest.mark.slow
ASSIGNMENTS, SUBMISSIONS = "manage_assignments", "manage_submissions/tiny"


class Formgrader:
    def __init__(self, page, address, course):
        self.page, self.address, self.course = page, f"{address}/formgrader", course

    def row(self, table, name):
        self.page.goto(f"{self.address}/{table}")
        return self.page.locator("#main-table tr", has=self.page.get_by_text(name, exact=True))

    def press(self, table, name, button):
        """Whether it succeeded, and what the dialogue says."""
        self.row(table, name).locator(f"td.{button} a").click()
        (dialogue := self.page.locator("#success-modal, #error-modal")).wait_for()
        assert "Traceback" not in dialogue.inner_text()
        return dialogue.get_attribute("id") == "success-modal", dialogue.inner_text()

    def open_work(self, student):
        with Course.open(self.course).gradebook() as gradebook:
            submission = gradebook.find_submission_notebook("tiny", "tiny", student).id
        self.page.goto(f"{self.address}/submissions/{submission}/")
        self.page.wait_for_load_state("networkidle")

    def saving(self):
        return self.page.expect_response(lambda response: response.request.method == "PUT")


@pytest.fixture
def formgrader(course, tmp_path):
    command = [sys.executable, "-m", "jupyterlab", "--no-browser"]
    (tmp_path / "exchange").mkdir()
    with (course / "nbgrader_config.py").open("a") as config:
        config.write(f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\n")
    with browser_page() as page, jupyter_server(command, course, tmp_path / "home") as address:
        log_in(page, address)
        yield Formgrader(page, address, course)


def outcome(course, student):
    row = exported(course)[student, "tiny"]
    return row["score"], row["status"]


def test_mark_survives_a_regrade_and_resolve_confirms_a_reopened_one(course, formgrader):
    page = formgrader.page
    hand_in(course, "a", "tiny", solved(course, why="Because."), "renamed.ipynb")
    succeeds(course, "grade")
    formgrader.open_work("a")
    for field, value in [("input#why", "2.5"), ("textarea#why-comment", "Say more.")]:
        with formgrader.saving():
            page.fill(field, value)
            page.locator(field).blur()
    succeeds(course, "grade", "--force")
    assert outcome(course, "a") == ("9.5", "repaired")
    succeeds(course, "feedback")
    assert "Say more." in (course / "feedback/a/tiny/tiny.html").read_text(encoding="utf-8")

    hand_in(course, "a", "tiny", solved(course, why="For another reason."), "renamed.ipynb")
    succeeds(course, "grade")
    assert outcome(course, "a") == ("7", "needs_marking")
    formgrader.open_work("a")
    page.get_by_text("For another reason.").wait_for()
    with formgrader.saving():
        page.locator(".mark-graded:visible").click()
    assert outcome(course, "a") == ("9.5", "repaired")


def test_autograde_gives_the_score_of_grade(course, formgrader):
    hand_in(course, "carried", "tiny", solved(course, root="def root(x):\n    return x"))
    hand_in(course, "renamed", "tiny", solved(course), "mine.ipynb")
    damaged = hand_in(course, "damaged", "tiny", solved(course))
    succeeds(course, "grade")
    for student, expected in [("carried", ("6", "graded")), ("renamed", ("7", "repaired"))]:
        assert formgrader.press(SUBMISSIONS, student, "autograde")[0]
        assert outcome(course, student) == expected
        assert (course / "autograded" / student / "tiny/tiny.ipynb").exists()

    damaged.write_text("{")
    succeeded, said = formgrader.press(SUBMISSIONS, "damaged", "autograde")
    assert not succeeded and "cut off, damaged" in said
    shown = formgrader.row(SUBMISSIONS, "damaged").inner_text()
    assert "needs autograding" in shown and "7" not in shown

    with Course.open(course).exclusive(print):
        succeeded, said = formgrader.press(SUBMISSIONS, "carried", "autograde")
    assert not succeeded and "Try again" in said


def test_generate_gives_a_release_or_keeps_the_old_one(course, formgrader):
    hand_in(course, "a", "tiny", solved(course))
    succeeds(course, "grade")
    master, release = tiny_master(), course / "release/tiny/tiny.ipynb"
    master.cells[8:8] = exercise("half(x)", "x / 2", "assert half(4) == 2", 8)
    write_master(course, master)
    assert formgrader.press(ASSIGNMENTS, "tiny", "assign")[0]
    assert "half" in answers(read_master(release)) and outcome(course, "a") == ("", "missing")

    before = release.read_bytes()
    cell(master, "half").source = "### BEGIN SOLUTION"
    write_master(course, master)
    succeeded, said = formgrader.press(ASSIGNMENTS, "tiny", "assign")
    assert not succeeded and "no end solution" in said and release.read_bytes() == before


def test_feedback_is_our_page_and_goes_back_only_through_the_exchange(course, formgrader, tmp_path):
    (home := tmp_path / "student").mkdir()
    shared = [f"--Exchange.root={tmp_path / 'exchange'}", f"--Exchange.cache={tmp_path / 'cache'}"]
    shared.append("--course=gnncourse")
    assert formgrader.press(ASSIGNMENTS, "tiny", "release")[0]
    nbgrader(home, "fetch_assignment", "tiny", *shared)
    work = solved(course, double="def double(x):\n    return x * x")
    nbformat.write(work, home / "tiny/tiny.ipynb")
    nbgrader(home, "submit", "tiny", *shared)
    assert formgrader.press(ASSIGNMENTS, "tiny", "collect")[0]
    hand_in(course, "emailed", "tiny", work)
    succeeded, said = formgrader.press(ASSIGNMENTS, "tiny", "generate-feedback")
    assert not succeeded and "gnncourse grade" in said

    succeeds(course, "grade")
    assert formgrader.press(SUBMISSIONS, "emailed", "generate-feedback")[0]
    page = (course / "feedback/emailed/tiny/tiny.html").read_text(encoding="utf-8")
    assert "3 / 10 points" in page and "double(7)" not in page
    succeeded, said = formgrader.press(ASSIGNMENTS, "tiny", "release-feedback")
    assert not succeeded and "to 1 student" in said and "emailed did not come through" in said
    nbgrader(home, "fetch_feedback", "tiny", *shared)
    (fetched,) = home.glob("tiny/feedback/*/tiny.html")
    assert "3 / 10 points" in fetched.read_text(encoding="utf-8")
