"""Running the commands as a user does, and a tiny course that grades without torch."""

import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import nbformat
from click.testing import CliRunner
from nbformat import v4

from gnngrader.cli import main
from gnngrader.core.cells import grade_id, read_master
from gnngrader.core.config import CONFIG_FILE, CONFIG_TEXT
from gnngrader.core.course import Course

RIGHT = {
    "root": "def root(x):\n    return math.sqrt(x)",
    "length": "def length(a, b):\n    return root(a * a + b * b)",
    "double": "def double(x):\n    return x + x",
}


def gnncourse(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def nbgrader(folder, *arguments):
    # Without jsonschema's slowest import, which no notebook needs.
    start = "import sys, runpy; sys.modules['rfc3987_syntax'] = None; runpy.run_module('nbgrader')"
    command = [sys.executable, "-c", start, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def exported(course, *lessons):
    """The export's rows, by student and lesson."""
    path = course / "grades.csv"
    assert gnncourse("export", *lessons, "--course", course, "-o", path).exit_code == 0
    with path.open(encoding="utf-8", newline="") as file:
        return {(row["student_id"], row["assignment"]): row for row in csv.DictReader(file)}


def scores_under_each_grader(course, lesson, backends=("fork",)):
    """Each cell's points, by grader and then by student, notebook and cell. Grades in copies."""
    found = {}
    for grader in ("stock", *backends):
        folder = shutil.copytree(course, course.with_name(f"{course.name}-{grader}"))
        if grader == "stock":
            nbgrader(folder, "autograde", lesson, f"--CourseDirectory.root={folder}")
        else:
            result = gnncourse("grade", lesson, "--course", folder, "--strict", "--backend", grader)
            assert result.exit_code == 0, result.output
        with Course.open(folder).gradebook() as gradebook:
            found[grader] = {
                (submission.student_id, notebook.name, grade.name): grade.auto_score
                for submission in gradebook.assignment_submissions(lesson)
                for notebook in submission.notebooks
                for grade in notebook.grades
            }
    return found


def lesson_file(lesson, name):
    """One of a packaged lesson's Python files, as a module."""
    from gnncourse.testing._registry import load

    return load(getattr(Course.packaged().halves(lesson), name)).module


def hand_in(course, student, lesson, notebook, name=None):
    path = course / "submitted" / student / lesson / (name or f"{lesson}.ipynb")
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
    return path


def cell(notebook, name):
    return next(found for found in notebook.cells if grade_id(found) == name)


def points(result):
    return sum(score or 0 for score in result.scores["tiny.ipynb"].values())


def insert(notebook, name, new, offset=1):
    new = v4.new_code_cell(new) if isinstance(new, str) else new
    index = next(i for i, c in enumerate(notebook.cells) if c is cell(notebook, name))
    notebook.cells.insert(index + offset, new)


def flags(result):
    return [note for note in result.notes if note.startswith("check by hand")]


def tagged(source, name, *, kind="code", points=None, solution=False):
    tags = {"grade_id": name, "schema_version": 3, "task": False}
    tags |= {"grade": points is not None, "solution": solution, "locked": not solution}
    tags |= {} if points is None else {"points": points}
    make = v4.new_code_cell if kind == "code" else v4.new_markdown_cell
    return make(source, metadata={"nbgrader": tags})


def exercise(signature, body, test, points):
    name = signature.partition("(")[0]
    region = f"    ### BEGIN SOLUTION\n    return {body}\n    ### END SOLUTION"
    return [
        v4.new_markdown_cell(f"Write `{name}`."),
        tagged(f"def {signature}:\n{region}", name, solution=True),
        tagged(test, f"{name}_test", points=points),
    ]


def tiny_master():
    """Worth 1 + 2 + 4 points, so that a score tells which tests passed, and 3 written."""
    essay = "### BEGIN SOLUTION\nBy Pythagoras.\n### END SOLUTION"
    hidden = "### BEGIN HIDDEN TESTS\nassert double(7) == 14\n### END HIDDEN TESTS"
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    cells = [
        v4.new_markdown_cell("# Tiny"),
        tagged("import math", "setup"),
        *exercise("root(x)", "math.sqrt(x)", "assert root(9) == 3", 1),
        *exercise("length(a, b)", "root(a**2 + b**2)", "assert length(3, 4) == 5", 2),
        *exercise("double(x)", "2 * x", f"assert double(2) == 4\n{hidden}", 4),
        v4.new_markdown_cell("Why is `length` right?"),
        tagged(essay, "why", kind="markdown", points=3, solution=True),
        v4.new_markdown_cell("The end."),
    ]
    return v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def write_master(course, notebook, lesson="tiny"):
    (course / "source" / lesson).mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, course / "source" / lesson / f"{lesson}.ipynb")


def set_points(course, name, points):
    master = read_master(course / "source/tiny/tiny.ipynb")
    cell(master, name).metadata.nbgrader.points = points
    write_master(course, master)


def tiny_course(folder: Path):
    write_master(folder, tiny_master())
    (folder / CONFIG_FILE).write_text(CONFIG_TEXT)
    assert gnncourse("build", "--course", folder).exit_code == 0
    return folder


def solved(course, **answers):
    """The tiny release with right answers, or with these in their place. None leaves a stub."""
    notebook = read_master(course / "release" / "tiny" / "tiny.ipynb")
    for name, source in (RIGHT | answers).items():
        if source is not None:
            cell(notebook, name).source = source
    return notebook


def succeeds(course, *arguments):
    result = gnncourse(*arguments, "--course", course)
    assert result.exit_code == 0, result.output
    return result


def mark(course, student, points, comment="Nearly.", name="why"):
    """Mark a cell of the tiny lesson, as Formgrader does."""
    with Course.open(course).gradebook() as gradebook:
        found = gradebook.find_grade(name, "tiny", "tiny", student)
        found.manual_score, found.needs_manual_grade = points, False
        if name == "why":
            gradebook.find_comment(name, "tiny", "tiny", student).manual_comment = comment
        gradebook.db.commit()


def zipped(files):
    """A zip's bytes. Each file is bytes, text, a notebook, or the dict of a zip inside it."""
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            if isinstance(content, dict):
                content = nbformat.writes(content) if "cells" in content else zipped(content)
            archive.writestr(name, content)
    return buffer.getvalue()


def collect(course, files, *options, sheet=None):
    (download := course.parent / "download.zip").write_bytes(zipped(files))
    if sheet is not None:
        (course.parent / "sheet.csv").write_text(sheet, encoding="utf-8")
        options += ("--sheet", course.parent / "sheet.csv")
    return gnncourse("collect", "tiny", download, "--course", course, *options)
