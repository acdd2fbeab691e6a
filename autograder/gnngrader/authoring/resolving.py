"""Matching the checks that a lesson's masters call with those that its files declare."""

from collections.abc import Iterator

from gnngrader.core.cells import answers, read_master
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


def unused_checks(course: Course, lesson: str) -> Iterator[str]:
    """The course's own checks of the lesson's exercises that no test cell calls."""
    halves, calls = course.halves(lesson), set(calls_in(course, lesson))
    if not halves.checks.is_file() and not halves.hidden.is_file():
        return
    from gnncourse.testing._registry import title
    from gnngrader.authoring.in_process import inside
    from gnngrader.testing._running import declared_in

    with inside(course, lesson):
        public, private = declared_in(halves)
    declared = [("gnngrader", name, part) for name, part in private.hidden]
    declared += [("gnncourse", n, part) for n, e in public.exercises.items() for part in e.checks]
    asked = {name for path in course.masters(lesson) for name in answers(read_master(path))}
    for package, name, part in declared:
        if name in asked and (package, name, part) not in calls:
            path = halves.hidden if package == "gnngrader" else halves.checks
            yield f"{path} has a check for {title(name, part)} that no test cell calls"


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
