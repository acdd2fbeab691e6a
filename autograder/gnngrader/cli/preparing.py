"""The commands that make a course and what is handed out."""

import glob
from pathlib import Path
from typing import Any

import click

from gnngrader import terminal
from gnngrader.cli.options import PATH, course_option, expect_suffix, lessons_argument
from gnngrader.errors import CourseError
from gnngrader.gradescope.options import Options
from gnngrader.text import counted


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@lessons_argument
def init(folder: Path, lessons: tuple[str, ...]) -> None:
    """Make an nbgrader course, ready to grade, in DIR."""
    from gnngrader.scaffold import init_course

    course = init_course(folder, lessons)
    click.echo(
        f"Made a course in {course.root} with {', '.join(course.lessons())}.\n"
        "There, `gnncourse bundle` makes the zip to hand out, `gnncourse collect` files what "
        "comes back, and `gnncourse grade` grades it."
    )
    if glob.has_magic(str(course.root)):
        terminal.warn(
            "Formgrader and the stock nbgrader commands find nothing in a folder whose path has "
            "[, * or ?. To mark written answers there, rename the folder; nothing else changes."
        )


@click.command()
@lessons_argument
@course_option
@click.option("--check", is_flag=True, help="Write nothing; fail if stale or if a rule is broken.")
def build(lessons: tuple[str, ...], root: Path, check: bool) -> None:
    """Regenerate release/ and solutions/ from source/."""
    from gnngrader.authoring import build as steps
    from gnngrader.course import Course
    from gnngrader.gradebook.register import register

    course, problems = Course.open(root), 0
    for lesson in course.lessons(lessons):
        for problem in steps.problems(course, lesson, staleness=check):
            click.echo(problem if check else f"Warning: {problem}", err=True)
            problems += 1
        if not check:
            # A master that fails here must reach neither the students nor the gradebook.
            steps.write_solutions(course, lesson)
            steps.write_release(course, lesson)
            with course.exclusive(terminal.warn):
                backup = register(course, lesson)
            click.echo(f"Built {lesson}." + (f" The old gradebook is {backup}." if backup else ""))
    if check and problems:
        raise CourseError(f"the build check found {counted(problems, 'problem')}.")
    if check:
        click.echo("Everything is up to date, and no authoring rule is broken.")


@click.command()
@click.argument("lesson")
@course_option
@click.option("-o", "--output", type=PATH, metavar="FILE", help="[default: LESSON-gradescope.zip]")
@click.option(
    "--visibility",
    type=click.Choice(["visible", "after_due_date", "after_published", "hidden"]),
    default=Options.visibility,
    show_default=True,
    help="When students see the tests' results.",
)
@click.option(
    "--minutes",
    type=click.IntRange(1),
    default=Options.minutes,
    show_default=True,
    help="The autograder's timeout, as set in Gradescope.",
)
def gradescope(lesson: str, root: Path, output: Path | None, **options: Any) -> None:
    """Make a Gradescope autograder for one lesson."""
    from gnngrader.course import Course
    from gnngrader.gradescope.archive import write_archive

    course = Course.open(root)
    (name,) = course.lessons([lesson])
    expect_suffix(output := output or course.root / f"{name}-gradescope.zip", ".zip")
    write_archive(course, name, output, Options(**options))
    click.echo(f"Wrote {output}. It holds the answers and the course's secret.")
