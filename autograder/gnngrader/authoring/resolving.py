"""Which of a lesson's places has each check that its masters call."""

from collections.abc import Iterator

from gnngrader.core.course import Course
from gnngrader.core.halves import Halves
from gnngrader.core.places import calls_in, places


def missing_checks(course: Course, lesson: str) -> Iterator[str]:
    """Raises if the checks cannot be loaded."""
    if not (calls := calls_in(course, lesson)):
        return
    # These import torch, which a lesson of plain `assert`s never needs.
    from gnncourse.testing._lessons import find_exercise
    from gnncourse.testing._registry import BrokenChecks, title
    from gnngrader.authoring.in_process import inside
    from gnngrader.testing._running import declared_in, find_hidden

    halves = course.halves(lesson)
    with inside(course, lesson):
        declared_in(halves)
        for package, name, part in dict.fromkeys(calls):
            try:
                if package == "gnngrader":
                    find_hidden(name, part, {})
                elif part not in find_exercise(name, {}).checks:
                    raise BrokenChecks
            except BrokenChecks:
                path = halves.hidden if package == "gnngrader" else halves.checks
                yield f"{path} has no check for {title(name, part)}"


def visible_places(course: Course, lesson: str) -> list[Halves]:
    """Those of the lesson's places that its visible checks come from. Raises if one is broken."""
    wanted = {name for package, name, _ in calls_in(course, lesson) if package == "gnncourse"}
    if not wanted:
        return []
    from gnncourse.testing._registry import load
    from gnngrader.authoring.in_process import inside

    needed = []
    with inside(course, lesson):
        for halves in places(course, lesson):
            if halves.checks.is_file() and (found := wanted & set(load(halves.checks).exercises)):
                needed.append(halves)
                wanted -= found
    return needed
