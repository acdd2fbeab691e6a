"""The commands that make a course and what is handed out."""

import glob
from pathlib import Path
from typing import Any

import click

from gnngrader.cli.options import PATH, course_option, expect_suffix, lessons_argument
from gnngrader.core import terminal
from gnngrader.errors import UsageError
from gnngrader.gradescope.options import Options


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@lessons_argument
def init(folder: Path, lessons: tuple[str, ...]) -> None:
    """Make an nbgrader course, ready to grade, in DIR."""
    from gnngrader.authoring.scaffold import init_course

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
@click.argument("lessons", nargs=-1, required=True, metavar="LESSON...")
@course_option
def add(lessons: tuple[str, ...], root: Path) -> None:
    """Add lessons from the package to a course."""
    from gnngrader.authoring.scaffold import add_lessons
    from gnngrader.core.course import Course

    course, names = Course.open(root), Course.packaged().lessons(lessons)
    with course.exclusive(terminal.warn):
        add_lessons(course, names)
    click.echo(f"Added {', '.join(names)}. Make a new bundle with `gnncourse bundle`.")


@click.command()
@lessons_argument
@course_option
@click.option("--dry-run", is_flag=True, help="List the changes, and write nothing.")
def update(lessons: tuple[str, ...], root: Path, dry_run: bool) -> None:
    """Refresh the course's lessons from the package, keeping your edits."""
    from gnngrader.authoring.build import write_release
    from gnngrader.authoring.copies import plan_update
    from gnngrader.core.course import Course
    from gnngrader.gradebook.register import register

    course, packaged = Course.open(root), Course.packaged()
    if course.root == packaged.root:
        raise UsageError(f"{course.root} holds the package's own lessons.")
    with course.exclusive(terminal.warn):
        for lesson in course.lessons(lessons):
            if lesson not in packaged.lessons():
                click.echo(f"{lesson} is your own, so there is nothing to update.")
                continue
            plan = plan_update(course, lesson)
            if plan.changes and not lessons and course.handed_in([lesson]):
                click.echo(f"{lesson} has submissions, so it was left alone. Name it to update it.")
                continue
            for line in plan.changes:
                click.echo(line)
            for line in plan.conflicts:
                click.echo(f"Conflict: {line}", err=True)
            if not plan.changes:
                click.echo(f"{lesson} has nothing to take from the package.")
            if not dry_run:
                plan.apply()
                if plan.changes:
                    write_release(course, lesson)
                    register(course, lesson)
                    click.echo(f"Updated {lesson}. Run `gnncourse bundle` and `grade` again.")
    if dry_run:
        click.echo("Nothing was written.")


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
    from gnngrader.core.course import Course
    from gnngrader.gradescope.archive import write_archive

    course = Course.open(root)
    (name,) = course.lessons([lesson])
    expect_suffix(output := output or course.root / f"{name}-gradescope.zip", ".zip")
    write_archive(course, name, output, Options(**options))
    click.echo(f"Wrote {output}. It holds the answers and the course's secret.")
