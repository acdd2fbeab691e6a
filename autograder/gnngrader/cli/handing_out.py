"""The command that makes the students' edition."""

from pathlib import Path

import click

from gnngrader.cli.options import PATH, course_option, expect_suffix, lessons_argument
from gnngrader.core import terminal
from gnngrader.core.names import BUNDLE_FILE


@click.command()
@lessons_argument
@course_option
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help=f"[default: {BUNDLE_FILE} in the course]"
)
def bundle(lessons: tuple[str, ...], root: Path, output: Path | None) -> None:
    """Make the students' zip: the released lessons and the helper, without any answers."""
    from gnngrader.core.course import Course
    from gnngrader.handout.bundle import released_lessons, write_bundle

    course = Course.open(root)
    names = released_lessons(course, lessons)
    expect_suffix(output := output or course.root / BUNDLE_FILE, ".zip")
    write_bundle(course, names, output, terminal.warn)
    click.echo(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB) with {', '.join(names)}.")
