"""Finding the visible checks of the notebook that is running."""

import difflib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gnncourse.testing._registry import IN_THIS_PROGRAM, BrokenChecks, Exercise, load

CHECKS_FILE = "checks.py"
# A grader lists here the only folders to look in, in order.
FOLDERS_VARIABLE = "GNNCOURSE_CHECKS"
# A released notebook's first cell sets this, for when it is opened away from its folder.
LESSON_VARIABLE = "GNNCOURSE_LESSON"


def given_folders() -> list[Path]:
    return [Path(each) for each in os.environ.get(FOLDERS_VARIABLE, "").split(os.pathsep) if each]


def packaged_folders() -> list[Path]:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries them. An editable install uses the checkout's.
    root = package / "lessons" if (package / "lessons").is_dir() else package.parent / "release"
    return sorted(path.parent for path in root.glob(f"*/{CHECKS_FILE}"))


def _tiers(namespace: Mapping[str, Any]) -> Iterator[list[Path]]:
    """Folders in the order in which to try them. Within a tier, none comes before another."""
    if given := given_folders():
        yield from ([folder] for folder in given if (folder / CHECKS_FILE).is_file())
        return
    beside = Path.cwd() / CHECKS_FILE
    # A student's own script may have that name.
    if beside.is_file() and b"gnncourse.testing" in beside.read_bytes():
        yield [beside.parent]
    packaged, lesson = packaged_folders(), namespace.get(LESSON_VARIABLE)
    yield from ([each] for each in packaged if each.name.partition("+")[0] == lesson)
    yield packaged


def exercises_beside(name: str, namespace: Mapping[str, Any]) -> dict[str, Exercise]:
    """All the exercises of the lesson that has this one."""
    if name in IN_THIS_PROGRAM.exercises:
        return IN_THIS_PROGRAM.exercises
    known: list[str] = []
    for tier in _tiers(namespace):
        lessons = {folder.name: load(folder / CHECKS_FILE).exercises for folder in tier}
        having = [lesson for lesson, exercises in lessons.items() if name in exercises]
        if len({lesson.partition("+")[0] for lesson in having}) > 1:
            raise BrokenChecks(
                f"{' and '.join(having)} each have an exercise named {name!r}. Run this "
                "notebook's first cell, which says which lesson it is."
            )
        if having:
            return lessons[having[0]]
        known += (each for exercises in lessons.values() for each in exercises)
    close = difflib.get_close_matches(name, known, n=1)
    suggestion = f" Did you mean {close[0]!r}?" if close else ""
    raise BrokenChecks(f"There is no exercise named {name!r}.{suggestion}")


def find_exercise(name: Any, namespace: Mapping[str, Any]) -> Exercise:
    """Look an exercise up by name, or by the function or class itself."""
    name = str(getattr(name, "__name__", name))
    return exercises_beside(name, namespace)[name]
