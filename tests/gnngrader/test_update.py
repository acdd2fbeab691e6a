"""`add` and `update`, and courses from before lessons had two halves."""

import shutil

import pytest
from nbformat import v4

from gnngrader.core.cells import grade_id, read_master
from support import (
    cell,
    exercise,
    exported,
    gnncourse,
    hand_in,
    solved,
    succeeds,
    write_master,
)

LESSON, MASTER = "02_sparse_gcn", "source/tiny/tiny.ipynb"


@pytest.fixture
def package(course, tmp_path, monkeypatch):
    """A package whose one lesson, `tiny`, the course has copied."""
    package = tmp_path / "package"
    shutil.move(course / "source", package / "source")
    (package / "source/tiny/notes.txt").write_text("first")
    monkeypatch.setattr("gnngrader.core.course.packaged_root", lambda: package)
    assert "Added tiny" in succeeds(course, "add", "tiny").output
    return package


def change(folder, edit):
    edit(master := read_master(folder / MASTER))
    write_master(folder, master)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.glob("[sar]*/**/*") if path.is_file()}


def test_our_changes_arrive_and_the_instructors_stay(course, package):
    def ours(master):
        master.cells[0].source = "# Tiny, second edition"
        cell(master, "root_test").source = "assert root(16) == 4"
        master.cells[8:8] = exercise("half(x)", "x / 2", "assert half(4) == 2", 8)
        del master.cells[-1]

    def theirs(master):
        cell(master, "root_test").metadata.nbgrader.points = 5
        master.cells.insert(2, v4.new_markdown_cell("See the lecture."))
        del master.cells[6]

    change(package, ours)
    change(course, theirs)
    (package / "source/tiny/notes.txt").write_text("second")
    before = snapshot(course)
    assert "refreshed" in succeeds(course, "update", "--dry-run").output
    assert snapshot(course) == before
    assert not succeeds(course, "update").stderr
    merged = read_master(course / "release/tiny/tiny.ipynb")
    assert [grade_id(each) or each.source for each in merged.cells] == [
        "# Tiny, second edition", "setup", "See the lecture.", "Write `root`.", "root", "root_test",
        "length", "length_test", "Write `half`.", "half", "half_test", "Write `double`.", "double",
        "double_test", "Why is `length` right?", "why",
    ]  # fmt: skip
    test = cell(merged, "root_test")
    assert (test.source, test.metadata.nbgrader.points) == ("assert root(16) == 4", 5)
    assert (course / "release/tiny/notes.txt").read_text() == "second"
    assert "nothing to take" in succeeds(course, "update").output


def test_conflict_gets_one_line_and_nothing_is_overwritten(course, package):
    for folder, text in ((package, "ours"), (course, "theirs")):
        change(folder, lambda master, text=text: cell(master, "setup").update(source=f"# {text}"))
        (folder / "source/tiny/notes.txt").write_text(text)
    before = snapshot(course)
    for _ in range(2):
        first, second = succeeds(course, "update").stderr.splitlines()
        assert "notes.txt: you changed it" in first and "tiny.ipynb, cell setup: you" in second
        assert snapshot(course) == before


def test_lesson_with_submissions_is_left_alone_unless_named(course, package):
    hand_in(course, "a", "tiny", solved(course))
    change(package, lambda master: master.cells[0].update(source="# New"))
    assert "left alone" in succeeds(course, "update").output
    assert "Updated tiny" in succeeds(course, "update", "tiny").output


def test_add_writes_over_nothing(course, package):
    change(course, lambda master: master.cells.pop())
    before, result = snapshot(course), gnncourse("add", "tiny", "--course", course)
    assert result.exit_code == 1 and "exists already" in result.stderr
    assert snapshot(course) == before


@pytest.mark.parametrize("name", [LESSON, "week_2"])
def test_course_of_the_first_release_uses_the_packages_checks(course, notebook, name):
    master = notebook("source", LESSON)
    master.cells.append(v4.new_markdown_cell("See the lecture."))
    cell(master, "scatter_sum_test").metadata.nbgrader.points = 5
    write_master(course, master, name)
    hand_in(course, "a", name, notebook("solutions", LESSON))
    succeeds(course, "grade", name)
    assert exported(course)["a", name]["score"] == "15"
    if name == LESSON:
        assert not succeeds(course, "update", name).stderr
        assert read_master(course / "source" / name / f"{name}.ipynb") == master
        assert (course / "autograder/lessons" / name / "hidden.py").exists()
        assert (course / "release" / name / "checks.py").exists()
