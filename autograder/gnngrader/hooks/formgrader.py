"""What Formgrader's buttons do in our courses: the same as our commands.

Stock Autograde knows no repairs, and stock Generate deletes the release when it fails.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from nbgrader.apps.api import NbGraderAPI

from gnngrader.core.course import Course
from gnngrader.core.terminal import one_line
from gnngrader.core.text import counted, listed
from gnngrader.errors import CourseError

Reply = dict[str, Any]


class Buttons(NbGraderAPI):
    """Each method imports what it needs, so that JupyterLab starts no slower."""

    def autograde(self, assignment_id: str, student_id: str, *args: Any, **kwargs: Any) -> Reply:
        if not self._is_ours():
            return super().autograde(assignment_id, student_id, *args, **kwargs)
        return self._press(assignment_id, lambda course: _grade(course, assignment_id, student_id))

    def generate_assignment(self, assignment_id: str, *args: Any, **kwargs: Any) -> Reply:
        if not self._is_ours():
            return super().generate_assignment(assignment_id, *args, **kwargs)
        return self._press(assignment_id, lambda course: _generate(course, assignment_id))

    def generate_feedback(
        self, assignment_id: str, student_id: str | None = None, *args: Any, **kwargs: Any
    ) -> Reply:
        if not self._is_ours():
            return super().generate_feedback(assignment_id, student_id, *args, **kwargs)
        return self._press(assignment_id, lambda c: _write_pages(c, assignment_id, student_id))

    def release_feedback(self, assignment_id: str, student_id: str | None = None) -> Reply:
        if not self._is_ours():
            return super().release_feedback(assignment_id, student_id)
        return self._press(assignment_id, lambda c: self._release(c, assignment_id, student_id))

    def _is_ours(self) -> bool:
        """One server can show several courses."""
        configured = self.config.Gnncourse.get("root")
        return configured is not None and Path(configured) == Path(self.coursedir.root).resolve()

    def _press(self, lesson: str, action: Callable[[Course], str]) -> Reply:
        try:
            course = Course.open(Path(self.coursedir.root))
            course.lessons([lesson])
            # Waiting for the lock would freeze the whole server.
            with course.exclusive(_refuse):
                pass
            return {"success": True, "log": action(course)}
        except (CourseError, OSError) as error:
            return {"success": False, "log": one_line(error)}

    def _release(self, course: Course, lesson: str, student: str | None) -> str:
        from gnngrader.pages.feedback import write_feedback
        from gnngrader.submissions.reading import EXCHANGE_FILES

        released, behind, elsewhere = [], [], []
        # Written afresh, so that no page leaves with a score that has since changed.
        for row, pages in list(write_feedback(course, lesson, student)):
            if not pages:
                behind.append(row.student_id)
            elif not all(pages[0].with_name(name).exists() for name in EXCHANGE_FILES):
                elsewhere.append(row.student_id)
            elif (reply := super().release_feedback(lesson, row.student_id))["success"]:
                released.append(row.student_id)
            else:
                raise CourseError(f"The exchange refused {row.student_id}'s: {reply.get('log')}")
        lines = [f"Released feedback to {counted(len(released), 'student')}."]
        if elsewhere:
            lines.append(
                f"The work of {listed(elsewhere, 10)} did not come through nbgrader's exchange, so "
                "it cannot go back that way. Send them their pages from "
                f"{course.feedback(lesson, '<student>')}."
            )
        if behind:
            lines.append(_not_graded(behind))
        if behind or elsewhere:
            raise CourseError(" ".join(lines))
        return lines[0]


def _refuse(_: str) -> NoReturn:
    raise CourseError("A gnncourse command is at work in this course. Try again when it is done.")


def _not_graded(students: list[str]) -> str:
    return (
        f"There is no page for {listed(students, 10)}: press Autograde, or run `gnncourse grade`."
    )


def _grade(course: Course, lesson: str, student: str) -> str:
    from gnngrader.gradebook import pipeline
    from gnngrader.gradebook.export import class_rows
    from gnngrader.sandbox import fork

    lines: list[str] = []
    try:
        pipeline.grade(
            course, [lesson], student=student, force=True, progress=_ignore, warn=lines.append
        )
    finally:
        fork.stop()
    (row,) = (row for row in class_rows(course, [lesson]) if row.student_id == student)
    if row.score is None:
        raise CourseError(f"It is {row.status}. {row.notes}")
    return "\n".join([f"{row.score:g} of {row.max_score:g}, {row.status}. {row.notes}", *lines])


def _ignore(*_: object) -> None:
    pass


def _generate(course: Course, lesson: str) -> str:
    from gnngrader.authoring.build import write_release
    from gnngrader.gradebook.register import register

    with course.exclusive(_refuse):
        backup = register(course, lesson)
    write_release(course, lesson)
    lines = [f"Wrote {course.release(lesson)}."]
    if backup:
        lines.append(f"Cells were added or removed. The old gradebook is {backup}.")
    if course.handed_in([lesson]):
        lines.append("If code or points changed, run `gnncourse grade` before you export.")
    return "\n".join(lines)


def _write_pages(course: Course, lesson: str, student: str | None) -> str:
    from gnngrader.pages.feedback import write_feedback

    done = list(write_feedback(course, lesson, student))
    wrote = f"Wrote {counted(sum(len(pages) for _, pages in done), 'page')}."
    if behind := [row.student_id for row, pages in done if not pages]:
        raise CourseError(f"{wrote} {_not_graded(behind)}")
    return wrote
