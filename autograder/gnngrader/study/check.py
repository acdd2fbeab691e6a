"""`gnncourse check`: a learner's notebook against the hidden tests, and what to do next."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gnngrader.core.cells import read_master
from gnngrader.core.course import Course
from gnngrader.errors import CourseError, UsageError
from gnngrader.grading.single import grade_one
from gnngrader.pages.parts import Part, exercises, parts_of, released
from gnngrader.submissions.reading import MOST_BYTES, Unreadable, is_notebook, parse_cells
from gnngrader.submissions.recognise import recognise


@dataclass(frozen=True)
class Checked:
    lesson: str
    notes: list[str]
    parts: list[Part]

    @property
    def points(self) -> tuple[float, float]:
        """Earned, and to be had, without the written answers."""
        tests = [part for part in self.parts if part.kind == "test"]
        return sum(test.points or 0 for test in tests), sum(test.most or 0 for test in tests)


def check_notebook(course: Course, path: Path) -> Checked:
    if not path.is_file():
        raise UsageError(f"There is no notebook {path}.")
    if not is_notebook(path.name):
        raise UsageError(f"{path} is not a notebook: its name must end in .ipynb.")
    lesson, path = _lesson_of(course, path), path.resolve()
    # An answer may import a module that lies beside it.
    modules = [Path(p.name) for p in path.parent.glob("*.py") if p.is_file()]
    # Gaps in confinement are no concern with one's own code.
    result = grade_one(course, lesson, path.parent, (Path(path.name), *modules), lambda _: None)
    if result.status == "unreadable":
        raise CourseError(f"{path} cannot be checked: {'; '.join(result.notes)}.")
    releases = released(course, lesson)
    found = (parts_of(work, releases[n], result.scores[n]) for n, work in result.notebooks.items())
    return Checked(lesson, result.notes, [part for parts in found for part in parts])


def _lesson_of(course: Course, path: Path) -> str:
    """By its cells, as the file may have any name."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Unreadable(f"it is past the limit of {MOST_BYTES / 1e6:.0f} MB")
        cells = parse_cells(path.read_bytes())
    except Unreadable as error:
        raise CourseError(f"{path} cannot be checked: {error}.") from error
    masters = ((n, read_master(master)) for n in course.lessons() for master in course.masters(n))
    return max((len({*recognise(cells, master)}), name) for name, master in masters)[1]


def describe(course: Course, checked: Checked) -> Iterator[str]:
    unfinished = []
    for answer, tests in exercises(checked.parts):
        earned, most = (sum(getattr(t, key) or 0 for t in tests) for key in ("points", "most"))
        sign = "✓" if earned >= most else "○" if answer.is_blank else "✗"
        remark = "  not started" if sign == "○" else ""
        yield f"{sign} {answer.name}  {earned:g} / {most:g}{remark}"
        if sign != "✓":
            unfinished.append(answer)
        if sign == "✗":
            messages = answer.messages or next((t.messages for t in tests if t.messages), [])
            yield textwrap.indent("\n".join(messages), "    ")
    yield from (f"Note: {note}." for note in checked.notes)
    yield "\n{}: {:g} of {:g} autograded points.".format(checked.lesson, *checked.points)
    yield f"Next: {_next_step(course, checked, unfinished)}"


def _next_step(course: Course, checked: Checked, unfinished: list[Part]) -> str:
    if unfinished:
        verb, name = "write" if unfinished[0].is_blank else "mend", unfinished[0].name
        return f'{verb} `{name}`; hint("{name}") helps. Save the notebook, and check it again.'
    written = [part for part in checked.parts if part.kind == "answer" and part.most is not None]
    steps = ["answer the written question"] if any(part.is_blank for part in written) else []
    if written:
        # An installed package has only the masters.
        solved = course.solutions(checked.lesson)
        model = solved if solved.exists() else course.source(checked.lesson)
        steps.append(f"compare your written answer with the one in {model}")
    later = [name for name in course.lessons() if name > checked.lesson]
    steps.append(f"go on to {later[0]}" if later else "you have finished the course")
    return ", then ".join(steps) + "."
