"""The page that `lab` opens on: the course's map, and how far the learner has come."""

import re
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode, v4

from gnngrader.core.cells import answers, grade_id, read_master, tests_of
from gnngrader.core.course import Course
from gnngrader.core.files import write_whole
from gnngrader.core.verdicts import verdicts
from gnngrader.errors import CourseError
from gnngrader.submissions.reading import Unreadable, parse_cells
from gnngrader.submissions.repair import repair

_FILE, _CELL = "start.ipynb", "course-map"
_PAGE = """\
# Graph neural networks

{next}

| Lesson | You need | Your progress |
|---|---|---|
{rows}

Progress counts the visible checks in your saved notebooks, as they were when you last ran `gnncourse lab`.

## How to work

1. Run a lesson's cells in order, with **Shift+Enter**.
2. Write your code in place of `raise NotImplementedError()`, and run the check below it.
3. If you are stuck, run `hint("name")` with the exercise's name. Each run gives one more hint, up to three.
4. When the checks pass, save, and run the hidden tests too: choose **File → New → Terminal**, and type
   `gnncourse check {example}`.

If something does not work, `gnncourse doctor` says what is wrong with the installation.\
"""  # noqa: E501


def write_start_page(course: Course, folder: Path) -> Path | None:
    """Only our own cell is ever replaced. None, if the learner has another file of that name."""
    path = folder / _FILE
    try:
        page = read_master(path) if path.exists() else _new_page()
        (cell,) = (cell for cell in page.cells if cell.get("id") == _CELL)
    except (CourseError, ValueError):
        return None
    cell.source = _text(course, folder)
    write_whole(path, nbformat.writes(page).encode())
    return path


def _new_page() -> NotebookNode:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cell = v4.new_markdown_cell(id=_CELL, metadata={"editable": False})
    return v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel})


def _text(course: Course, folder: Path) -> str:
    rows, unfinished, names = [], [], []
    for lesson in course.lessons():
        for master in course.masters(lesson):
            name, given = f"{lesson}/{master.name}", course.release(lesson) / master.name
            if (folder / name).exists() and given.exists():
                release = read_master(given)
                text = "\n".join(c.source for c in release.cells if c.cell_type == "markdown")
                title = re.search(r"^# (.+)", text, re.M)
                needs = re.search(r"You need (.+?)\.\s", " ".join(text.split()))
                link = f"[{title[1] if title else master.stem}]({quote(name)})"
                progress, is_done = _progress(folder / name, release)
                rows.append(f"| {link} | {needs[1] if needs else ''} | {progress} |")
                unfinished += [] if is_done else [link]
                names.append(name)
    step = f"**Next: {unfinished[0]}**" if unfinished else "**Every visible check passes.**"
    return _PAGE.format(next=step, rows="\n".join(rows), example=names[0] if names else "NOTEBOOK")


def _progress(path: Path, release: NotebookNode) -> tuple[str, bool]:
    try:
        cells, saved = parse_cells(path.read_bytes()), read_master(path)
    except (Unreadable, CourseError):
        return "This file is damaged. Rename it, and run `gnncourse lab` for a new copy.", False
    exercises, written = answers(release), repair(cells, release).written
    passed = [name for name in exercises if name in written and _passes(saved, name)]
    is_done = len(passed) == len(exercises)
    text = f"{len(passed)} of {len(exercises)} pass" if written else "not started"
    if written and is_done:
        text = f"✓ {text}"
    theirs = {cell.metadata.origin["checksum"] for cell in cells}
    ours = {cell.metadata.nbgrader.get("checksum") for cell in release.cells if grade_id(cell)}
    if theirs != {""} and not ours <= theirs:
        text += ". There is a newer version: to get it, rename your file and run `gnncourse lab`."
    return text, is_done


def _passes(saved: NotebookNode, exercise: str) -> bool:
    found = [verdicts(test.outputs) for test in tests_of(saved, exercise)]
    return bool(found) and all(each and each[0].state == "passed" for each in found)
