"""Making folders for people to work in. Nothing here replaces a file that exists."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from gnngrader.authoring.build import write_release
from gnngrader.course import Course
from gnngrader.errors import CourseError, UsageError
from gnngrader.gradebook.register import register
from gnngrader.grading.collect import list_files
from gnngrader.seeds import SECRET_FILE, create_secret
from gnngrader.settings import CONFIG_FILE, CONFIG_TEXT


def init_course(folder: Path, lessons: Sequence[str] = ()) -> Course:
    """Make an nbgrader course, ready to grade, from the lessons that come with the package."""
    packaged = Course.packaged()
    lessons = packaged.lessons(lessons)
    for name in (CONFIG_FILE, "source", "release", "gradebook.db", SECRET_FILE):
        if (folder / name).exists():
            raise CourseError(f"{folder / name} exists already, so nothing was written.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / CONFIG_FILE).write_text(CONFIG_TEXT, encoding="utf-8")
    (folder / "submitted").mkdir(exist_ok=True)
    create_secret(folder)
    course = Course.open(folder)
    for lesson in lessons:
        _copy_new(packaged.source(lesson), course.source(lesson))
        write_release(course, lesson)
        register(course, lesson)
    return course


def copy_lessons(course: Course, lessons: Sequence[str], folder: Path) -> list[Path]:
    """Give a learner the released lessons that they lack. Returns their notebooks, old and new."""
    if folder.resolve() in (course.source("."), course.release("."), course.solutions(".")):
        raise UsageError(f"{folder} is the course's own folder. Choose another for your work.")
    for lesson in lessons:
        if not course.release(lesson).is_dir():
            raise CourseError(f"{lesson} has no release yet: run `gnncourse build {lesson}`.")
        _copy_new(course.release(lesson), folder / lesson)
    return [folder / lesson / path.name for lesson in lessons for path in course.masters(lesson)]


def _copy_new(source: Path, target: Path) -> None:
    for file in list_files(source):
        if not (target / file).exists():
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / file, target / file)
