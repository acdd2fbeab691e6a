"""One student's files, or the machine, fail. The class is still graded, and nothing is lost."""

import errno
import json
import os
from pathlib import Path

import psutil
import pytest
from bs4 import BeautifulSoup

from gnngrader.core.cells import read_master
from gnngrader.gradebook import record
from gnngrader.sandbox import watchdog
from gnngrader.sandbox.confinement import probe
from support import (
    cell,
    collect,
    exported,
    gnncourse,
    hand_in,
    nbgrader,
    solved,
    succeeds,
    tiny_course,
    tiny_master,
    write_master,
)

LATIN_1 = os.fsdecode("café".encode("latin-1"))


def folder_named_as_the_notebook(course):
    path = hand_in(course, "a", "tiny", solved(course), "tiny.ipynb/tiny.ipynb")
    path.with_name("notes.dat").write_text("")


def folder_named_as_the_notebook_beside_it(course):
    hand_in(course, "a", "tiny", solved(course), "mine.ipynb")
    hand_in(course, "a", "tiny", solved(course), "tiny.ipynb/notes.dat")


def file_that_became_a_folder(course):
    (data := hand_in(course, "a", "tiny", solved(course)).with_name("data")).write_text("")
    succeeds(course, "grade")
    data.unlink()
    hand_in(course, "a", "tiny", solved(course), "data/x")


def odd_attachments(course):
    path = hand_in(course, "a", "tiny", work := solved(course))
    for each in work.cells:
        each["attachments"] = {"a": None, "b": "text", "c": {"image/png": None, "x": [1]}}
    path.write_text(json.dumps(work))


def latin_1_file_name(course):
    hand_in(course, "a", "tiny", solved(course), f"{LATIN_1}.ipynb")


def damaged_origin(course):
    hand_in(course, "a", "tiny", solved(course)).with_name(".collected-v1.json").write_text("[")


@pytest.mark.parametrize(
    "accident",
    [
        folder_named_as_the_notebook, folder_named_as_the_notebook_beside_it,
        file_that_became_a_folder, odd_attachments, latin_1_file_name, damaged_origin,
    ],
)  # fmt: skip
def test_odd_files_are_graded(course, accident):
    accident(course)
    hand_in(course, "b", "tiny", solved(course))
    for command in ("grade", "feedback", "report"):
        succeeds(course, command)
    assert [row["score"] for row in exported(course).values()] == ["7", "7"]


def test_student_whose_name_is_not_utf8_is_listed(course):
    for student in (LATIN_1, "d"):
        hand_in(course, student, "tiny", solved(course))
    for command in ("grade", "feedback", "report"):
        succeeds(course, command)
    assert [row["status"] for row in exported(course).values()] == ["unreadable", "graded"]


@pytest.mark.parametrize("error", [OSError(errno.ENAMETOOLONG, "Too long"), ValueError()])
def test_result_that_cannot_be_recorded_costs_only_that_student(course, monkeypatch, error):
    def stage(folder, result, real=record._stage):
        if folder.parent.name == "a":
            raise error
        return real(folder, result)

    monkeypatch.setattr(record, "_stage", stage)
    for student in "ab":
        hand_in(course, student, "tiny", solved(course))
    succeeds(course, "grade")
    assert [row["status"] for row in exported(course).values()] == ["unreadable", "graded"]


@pytest.mark.parametrize("command", [["feedback"], ["report"], ["export", "-o", "grades.csv"]])
def test_output_that_cannot_be_finished_leaves_the_old_one(course, monkeypatch, command):
    hand_in(course, "a", "tiny", solved(course))
    succeeds(course, "grade")
    monkeypatch.chdir(course)
    succeeds(course, *command)
    before = {path: path.read_bytes() for path in course.rglob("*") if path.is_file()}

    def fill_the_disk(path, content, real=Path.write_bytes):
        real(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_the_disk)
        result = gnncourse(*command)
    assert result.exit_code == 1 and "No space left" in result.stderr
    assert {path: path.read_bytes() for path in course.rglob("*") if path.is_file()} == before


def test_collect_clears_what_a_killed_one_left(course):
    (course / ".collect-killed").mkdir()
    assert collect(course, {"a_1_2_tiny.ipynb": "a"}).exit_code == 0
    assert not list(course.glob(".collect-*"))


def test_course_in_a_folder_with_brackets(tmp_path):
    (checkpoints := tmp_path / "GNN [2027]/source/tiny/.ipynb_checkpoints").mkdir(parents=True)
    (checkpoints / "tiny-checkpoint.ipynb").write_text("the master")
    course = tiny_course(tmp_path / "GNN [2027]")
    assert [path.name for path in (course / "release/tiny").iterdir()] == ["tiny.ipynb"]
    hand_in(course, "a", "tiny", solved(course))
    succeeds(course, "grade")
    assert exported(course)["a", "tiny"]["score"] == "7"
    result = gnncourse("init", tmp_path / "[new]", "00_graphs")
    assert result.exit_code == 0 and "Formgrader" in result.stderr


@pytest.mark.parametrize("builder", ["ours", "stock"])
def test_picture_in_a_solution_region_is_not_released(course, builder):
    master = tiny_master()
    why = cell(master, "why")
    why.source = "![](attachment:given%20one.png)\n" + why.source.replace(
        "By", "![](attachment:a.png)"
    )
    why.attachments = {name: {"image/png": "AAAA"} for name in ("given one.png", "a.png")}
    write_master(course, master)
    if builder == "ours":
        succeeds(course, "build")
    else:
        nbgrader(course, "generate_assignment", "tiny", "--force")
    release = read_master(course / "release/tiny/tiny.ipynb")
    assert list(cell(release, "why").attachments) == ["given one.png"]


def test_stock_feedback_does_not_quote_a_hidden_assert(course):
    hand_in(course, "a", "tiny", solved(course, double="def double(x):\n    return x * x"))
    succeeds(course, "grade")
    nbgrader(course, "generate_feedback", "tiny")
    page = BeautifulSoup((course / "feedback/a/tiny/tiny.html").read_bytes(), "html.parser").text
    assert "AssertionError" in page and "double(7)" not in page


def test_memory_limit_holds_where_only_root_sees_the_details(monkeypatch):
    def denied(_):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process, "memory_full_info", denied)
    assert watchdog._holds_more_than(1000, [psutil.Process()])


@pytest.mark.parametrize(("version", "named"), [(2, True), (3, False)])
def test_old_landlock_is_said_to_allow_truncation(monkeypatch, version, named):
    monkeypatch.setattr(probe, "works", lambda name: name == "landlock")
    monkeypatch.setattr("py_landlock.get_abi_version", lambda: version)
    assert ("empty any of them" in probe.gaps()) == named
