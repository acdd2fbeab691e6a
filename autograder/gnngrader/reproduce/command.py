"""The `reproduce` command. It imports torch only once it runs, so that `--help` is instant."""

from pathlib import Path

import click

from gnngrader.errors import CourseError, UsageError

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("lesson")
@click.option("--dataset", "datasets", multiple=True, metavar="NAME", help="May be repeated.")
@click.option(
    "--data",
    "folder",
    type=_PATH,
    default="data",
    metavar="DIR",
    help="Holds, or is given, <data set>/raw/  [default: data]",
)
@click.option("--seeds", type=click.IntRange(1), metavar="N", help="Run seeds 0 to N - 1.")
@click.option("--device", default="cpu", metavar="DEVICE", help="Such as cuda:0  [default: cpu]")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="NAME=V1,V2",
    help="Change a setting. Every combination of values is run.",
)
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="[default: LESSON.csv]")
@click.option("--list", "listing", is_flag=True, help="Show the data sets and settings, and stop.")
def reproduce(
    lesson: str,
    datasets: tuple[str, ...],
    folder: Path,
    seeds: int | None,
    device: str,
    assignments: tuple[str, ...],
    output: Path | None,
    listing: bool,
) -> None:
    """Run a lesson's experiment at full size.

    Each finished run is a row of a CSV file, and the same command resumes from it. The table
    gives the mean and standard deviation over the seeds, beside the published figure.
    """
    from gnngrader.reproduce import display, grid, runner

    lesson, module, master = runner.find_experiment(lesson)
    experiment = module.EXPERIMENT
    chosen = grid.choose_datasets(experiment, datasets)
    if listing:
        display.print_settings(experiment, chosen)
        return
    output = (output or Path(f"{lesson}.csv")).expanduser()
    not_a_file = output.exists() and not output.is_file()
    if not_a_file or output.suffix in (".db", ".ipynb", ".py", ".xlsx"):
        raise UsageError(f"{output} is no name for a CSV file; nothing was written.")
    try:
        runner.reproduce(
            master,
            module,
            datasets=chosen,
            given=grid.parse_settings(experiment, assignments),
            folder=folder.expanduser(),
            seeds=seeds or experiment.seeds,
            device=runner.open_device(device),
            output=output,
        )
    except (RuntimeError, MemoryError) as error:
        # torch reports exhausted memory, and an operation that a device lacks, in this way.
        cause = str(error).partition("\n")[0]
        raise CourseError(f"A run failed ({type(error).__name__}: {cause}).") from error
