"""The places in which a course's lesson may find its checks."""

from gnngrader.core.cells import answers, read_master
from gnngrader.core.course import Course
from gnngrader.core.halves import Halves, check_calls, packaged_halves


def places(course: Course, lesson: str) -> list[Halves]:
    """The course's own, the package's of that name, and any from which exercises were taken."""
    found, packaged = [course.halves(lesson)], packaged_halves()
    if found[0] in packaged:
        return found
    called = {name for _, name, _ in calls_in(course, lesson)}
    for halves in sorted(packaged, key=lambda halves: halves.public.name != lesson):
        if called and (taken := called & _exercises(halves)):
            found.append(halves)
            called -= taken
    return found


def calls_in(course: Course, lesson: str) -> list[tuple[str, str, str]]:
    """The package, the exercise and the part of each check that its masters call."""
    cells = [cell for path in course.masters(lesson) for cell in read_master(path).cells]
    return [call for cell in cells if cell.cell_type == "code" for call in check_calls(cell.source)]


def _exercises(halves: Halves) -> set[str]:
    return {name for path in halves.public.glob("*.ipynb") for name in answers(read_master(path))}
