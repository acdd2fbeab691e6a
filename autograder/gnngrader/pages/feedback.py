"""`gnncourse feedback`: a page for each student and notebook, where nbgrader keeps its own."""

from collections.abc import Iterator
from pathlib import Path

from gnngrader.core.course import Course
from gnngrader.core.files import write_whole
from gnngrader.gradebook.export import Row
from gnngrader.pages.marked import Marked, marked_work
from gnngrader.pages.render import write_page
from gnngrader.submissions.reading import EXCHANGE_FILES


def write_feedback(
    course: Course, lesson: str, student: str | None = None
) -> Iterator[tuple[Row, list[Path]]]:
    """Each student who handed something in, and their pages: none, if grading is behind."""
    for work in marked_work(course, lesson, student):
        if work.awaits_grading:
            # An old page would be sent out with a score that no longer holds.
            for page in course.feedback(lesson, work.student).glob("*.html"):
                page.unlink()
            yield work.row, []
        elif work.row.status != "missing":
            yield work.row, _write_pages(course, lesson, work)


def _write_pages(course: Course, lesson: str, work: Marked) -> list[Path]:
    folder, pages = course.feedback(lesson, work.student), []
    submitted = course.submitted(lesson, work.student)
    folder.mkdir(parents=True, exist_ok=True)
    for master in course.masters(lesson):
        pages.append(folder / f"{master.stem}.html")
        title = lesson if master.stem == lesson else f"{lesson}: {master.stem}"
        parts = work.notebooks.get(master.name, [])
        write_page(pages[-1], "feedback.html", title=title, work=work, parts=parts)
    exchanged = [name for name in EXCHANGE_FILES if (submitted / name).is_file()]
    for name in exchanged:
        write_whole(folder / name, (submitted / name).read_bytes())
    # `fetch_feedback` looks for a page under the name that the student gave the notebook.
    if len(exchanged) == len(EXCHANGE_FILES) and len(pages) == 1:
        for notebook in submitted.glob("*.ipynb"):
            write_whole(folder / f"{notebook.stem}.html", pages[0].read_bytes())
    return pages
