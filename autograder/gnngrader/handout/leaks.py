"""The last look for anything that students must not be given."""

import re
from collections.abc import Mapping

from nbgrader.preprocessors import ClearSolutions

from gnngrader.core.cells import answers, read_master
from gnngrader.core.convert import secret_markers
from gnngrader.core.course import Course
from gnngrader.errors import CourseError
from gnngrader.handout.archives import with_nested

# Shorter code, such as `return x + y`, turns up by chance.
_SHORTEST_ANSWER = 40


def refuse_markers(course: Course, files: Mapping[str, bytes]) -> None:
    markers = {marker: f"holds {kind}" for marker, kind in secret_markers(course).items()}
    _refuse(files, markers | {"gnngrader": "names gnngrader"})


def refuse_model_answers(course: Course, lesson: str, files: Mapping[str, bytes]) -> None:
    """For the files beside a master, which nbgrader copies as they are."""
    clear = ClearSolutions(config=course.config)
    begin, end = map(re.escape, (clear.begin_solution_delimeter, clear.end_solution_delimeter))
    regions = {
        region: f"holds the model answer to {name}"
        for path in course.masters(lesson)
        for name, cell in answers(read_master(path)).items()
        for region in re.findall(rf"{begin}.*\n((?s:.*?))^.*{end}", cell.source, re.M)
        if len(_squeezed(region.encode())) >= _SHORTEST_ANSWER
    }
    _refuse(files, regions)


def _refuse(files: Mapping[str, bytes], faults: Mapping[str, str]) -> None:
    for name, content in with_nested(files):
        squeezed = _squeezed(content)
        for text, fault in faults.items():
            if _squeezed(text.encode()) in squeezed:
                raise CourseError(f"{name} {fault}, so no bundle was written. Take that out.")


def _squeezed(content: bytes) -> bytes:
    return b" ".join(content.split())
