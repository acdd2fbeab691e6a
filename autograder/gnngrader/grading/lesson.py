"""A lesson as the grader needs it. None of it reaches student code, but for the cells that run."""

from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from gnngrader.core.cells import answers, is_answer, read_master
from gnngrader.core.convert import converted
from gnngrader.core.course import Course
from gnngrader.core.files import list_files
from gnngrader.core.halves import check_files
from gnngrader.core.places import places
from gnngrader.core.seeds import lesson_seed
from gnngrader.core.syntax import imported_modules
from gnngrader.submissions.reading import is_notebook


@dataclass(frozen=True)
class Lesson:
    name: str
    # By file name. Each is the release with its hidden regions put back.
    templates: dict[str, NotebookNode]
    # The master's other files, which replace the student's copies.
    files: dict[str, bytes]
    seed: int
    modules: tuple[str, ...]
    # The model answers, by file name and grade_id.
    models: dict[str, dict[str, str]]
    # The rest of source/, which is graded first as if it were handed in.
    masters: dict[str, bytes]
    # The visible and hidden checks, from the course or the package.
    checks: dict[str, bytes]


def load_lesson(course: Course, name: str) -> Lesson:
    students_own = course.config.Autograde.get("exclude_overwriting", {}).get(name, [])
    with converted(course, name, keep_hidden=True) as folder:
        templates = {path.name: read_master(folder / path.name) for path in course.masters(name)}
        files = {
            file.as_posix(): (folder / file).read_bytes()
            for file in list_files(folder)
            if not is_notebook(file.name) and file.as_posix() not in students_own
        }
    models = {
        path.name: {key: cell.source for key, cell in answers(read_master(path)).items()}
        for path in course.masters(name)
    }
    rest = [file for file in list_files(course.source(name)) if file.as_posix() not in files]
    masters = {file.as_posix(): (course.source(name) / file).read_bytes() for file in rest}
    seed, modules = lesson_seed(course.root, name), modules_of(course, name)
    checks = check_files(places(course, name))
    return Lesson(name, templates, files, seed, modules, models, masters, checks)


def modules_of(course: Course, name: str) -> tuple[str, ...]:
    """What the lesson's fixed cells and its checks import, but for the lesson's own modules."""
    local = {"checks", *(Path(file.parts[0]).stem for file in list_files(course.source(name)))}
    cells = [cell for path in course.masters(name) for cell in read_master(path).cells]
    sources = [cell.source for cell in cells if cell.cell_type == "code" and not is_answer(cell)]
    sources += (
        code.decode(errors="replace") for code in check_files(places(course, name)).values()
    )
    found = (module for source in sources for module in imported_modules(source))
    return tuple(dict.fromkeys(m for m in found if m.partition(".")[0] not in local))
