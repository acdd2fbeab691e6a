"""`check`, the start page and `doctor`."""

import json

import nbformat
import pytest
from nbformat import v4

from gnngrader.core.cells import read_master
from gnngrader.study import doctor
from support import RIGHT, cell, gnncourse, solved, succeeds, tiny_master, write_master


def checked(course, work):
    nbformat.write(work, path := course.parent / "any name.ipynb")
    return succeeds(course, "check", path).stdout


def test_check_runs_the_hidden_tests_and_says_what_is_next(course):
    other = tiny_master()
    other.cells = other.cells[:5]
    write_master(course, other, "zeta")
    said = checked(course, solved(course, length=None, double="def double(x):\n    return x * x"))
    assert "✓ root  1 / 1\n○ length  0 / 2  not started\n✗ double  0 / 4\n    Assert" in said
    assert "tiny: 1 of 7" in said and "Next: write `length`" in said and "double(7)" not in said
    said = checked(course, solved(course))
    assert "tiny: 7 of 7" in said and "answer the written question" in said and "on to zeta" in said
    assert not (course / "autograded").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no notebook"), ("{", "cut off"), (json.dumps(v4.new_notebook()), "too few")],
)
def test_check_of_something_else_gets_one_line(course, tmp_path, content, cause):
    if content:
        (tmp_path / "x.ipynb").write_text(content)
    result = gnncourse("check", tmp_path / "x.ipynb", "--course", course)
    assert result.exit_code and cause in result.stderr and result.stderr.count("\n") == 1


def test_check_of_another_kind_of_file_says_so(course):
    result = gnncourse("check", course / "nbgrader_config.py", "--course", course)
    assert result.exit_code == 2 and "must end in .ipynb" in result.stderr


def start_page(course, folder):
    succeeds(course, "lab", "--folder", folder, "--copy-only")
    return read_master(folder / "start.ipynb")


def test_start_page_follows_the_learner_and_an_upgrade_keeps_their_work(course, tmp_path):
    folder = tmp_path / "mine"
    page = start_page(course, folder)
    assert "| [Tiny](tiny/tiny.ipynb) |  | not started |" in page.cells[0].source
    page.cells.append(v4.new_markdown_cell("My notes"))
    nbformat.write(page, folder / "start.ipynb")
    work = solved(course)
    for name, sign in zip(RIGHT, "✓✓✗", strict=True):
        cell(work, f"{name}_test").outputs = [v4.new_output("stream", text=f"{sign} {name}")]
    nbformat.write(work, mine := folder / "tiny/tiny.ipynb")
    before = mine.read_bytes()
    assert "| 2 of 3 pass |" in start_page(course, folder).cells[0].source

    master = tiny_master()
    cell(master, "root_test").source = "assert root(16) == 4"
    write_master(course, master)
    succeeds(course, "build")
    page = start_page(course, folder)
    assert "newer version" in page.cells[0].source and page.cells[1].source == "My notes"
    assert mine.read_bytes() == before and "7 of 7" in succeeds(course, "check", mine).stdout


@pytest.mark.parametrize("content", ["not a notebook", json.dumps(v4.new_notebook())])
def test_learners_own_start_file_is_left_alone(course, tmp_path, content):
    (tmp_path / "start.ipynb").write_text(content)
    succeeds(course, "lab", "--folder", tmp_path, "--copy-only")
    assert (tmp_path / "start.ipynb").read_text() == content


def test_start_page_gives_every_lessons_prerequisites(root, tmp_path):
    rows = [
        line for line in start_page(root, tmp_path).cells[0].source.split("\n") if "| [" in line
    ]
    assert len(rows) == len(list(root.glob("release/*/*.ipynb")))
    assert all(row.split("|")[2].strip() and "newer" not in row for row in rows)


def test_doctor_passes_this_installation():
    result = gnncourse("doctor")
    assert result.exit_code == 0 and result.stdout.count("✓") >= 4, result.output


def test_doctor_gives_a_fix_for_each_fault(tmp_path, monkeypatch):
    for module in ("pygraphviz", "torch", "ipykernel"):
        (tmp_path / f"{module}.py").write_text(f"raise ImportError('{module} is broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    real = doctor._installed
    monkeypatch.setattr(doctor, "_installed", lambda n: "1.0" if n == "torch" else real(n))
    result = gnncourse("doctor")
    assert result.exit_code == 1 and "4 faults" in result.stderr
    for text in ("torch is 1.0", "pygraphviz is broken", "torch is broken", "ipykernel install"):
        assert text in result.stdout
