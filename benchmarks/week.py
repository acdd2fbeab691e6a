"""A week's marking, from a Canvas zip to feedback, the report and a filled sheet.

Stock nbgrader grades and writes feedback for a sample of the well-formed work. Run it on an idle
machine.
"""

import argparse
import csv
import io
import json
import tempfile
from collections import Counter
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat

from classes import OURS, STOCK, make_class, submissions, timed
from gnngrader.authoring.scaffold import init_course
from gnngrader.core.cells import answers, is_written
from gnngrader.core.course import Course
from gnngrader.gradebook.export import class_rows

LESSON = "02_sparse_gcn"


def as_handed_in(number: int, work: nbformat.NotebookNode) -> tuple[str, bytes] | None:
    """Of every 25 students, six have an accident and one hands in nothing."""
    name, accident = f"{LESSON}.ipynb", number % 25
    if accident == 0:
        return None
    if accident == 1:
        copied = next(iter(answers(work).values()))
        work.cells.insert(work.cells.index(copied), copied)
    for cell in work.cells:
        if is_written(cell) and number % 2:
            cell.source = "A model-written answer."
        if accident == 2:
            cell.metadata = {}
    content = json.dumps(work).encode("utf-8-sig" if accident == 3 else "utf-8")
    if accident == 4:
        with ZipFile(inner := io.BytesIO(), "w") as archive:
            archive.writestr(f"work/{name}", content)
        return "work.zip", inner.getvalue()
    return (f"{LESSON} (1).ipynb" if accident == 5 else name), content[
        : -99 if accident == 6 else None
    ]


def write_download(course: Course, size: int) -> None:
    rows = [["Student", "ID", "Section", f"{LESSON} (7)"], ["Points Possible", "", "", "15"]]
    with ZipFile(course.root / "canvas.zip", "w", ZIP_DEFLATED) as archive:
        for number, work in zip(range(size), submissions(course, LESSON), strict=False):
            rows.append([f"Student, No. {number}", str(1000 + number), "A", ""])
            if file := as_handed_in(number, work):
                late = "_LATE" * (number % 11 == 0)
                archive.writestr(
                    f"student{late}_{1000 + number}_{5000 + number}_{file[0]}", file[1]
                )
    with (course.root / "canvas.csv").open("w", newline="") as sheet:
        csv.writer(sheet).writerows(rows)


def ours(folder: Path, size: int) -> float:
    write_download(course := init_course(folder, [LESSON]), size)
    steps = [
        ["collect", LESSON, "canvas.zip", "--sheet", "canvas.csv"],
        ["grade"],
        ["feedback"],
        ["report"],
        ["export", "--sheet", "canvas.csv", "--partial", "-o", "filled.csv"],
    ]
    seconds = {step[0]: timed([*OURS, *step], folder).seconds for step in steps}
    print(", ".join(f"{name} {time:.0f} s" for name, time in seconds.items()))
    statuses = Counter(row.status for row in class_rows(course, [LESSON]))
    with (folder / "filled.csv").open(newline="") as sheet:
        filled = sum(bool(row[1] and row[3]) for row in list(csv.reader(sheet))[1:])
    pages = len(list(folder.glob("feedback/*/*/*.html")))
    print(f"{dict(statuses)}; {pages} pages; {filled} grades in the sheet")
    assert statuses.total() == size == pages + statuses["missing"]
    assert filled == pages - statuses["unreadable"]
    return sum(seconds.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=313, help="313 hand in 300 submissions")
    parser.add_argument("--sample", type=int, default=10)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the graded course here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        course = options.keep or Path(scratch, "ours")
        total = ours(course.resolve(), options.students)
        count = len(list(course.glob("submitted/*")))
        sample = make_class(Path(scratch, "stock"), [LESSON], options.sample).root
        steps = ("autograde", "generate_feedback")
        theirs = sum(timed([*STOCK, step, LESSON], sample).seconds for step in steps)
    each, theirs_each = total / count, theirs / options.sample
    print(f"{count} submissions in {total:.0f} s, {each:.2f} s each")
    print(f"nbgrader: {theirs_each:.1f} s each, which is {theirs_each / each:.0f} times as long")


if __name__ == "__main__":
    main()
