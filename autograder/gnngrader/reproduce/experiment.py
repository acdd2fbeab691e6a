"""What a lesson's experiment.py declares as its `EXPERIMENT`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import torch

Settings = Mapping[str, Any]
"""One value for "dataset" and for each setting. A setting that does not apply is None."""


@dataclass(frozen=True)
class Setting:
    """A name for `--set`. Functions here are given the data set and the settings declared above."""

    type: click.ParamType
    """Checks what the user types. Commas separate values, except in a `click.STRING`."""
    default: Any
    """A value, a list of values to run in turn, or a function that returns either."""
    help: str
    applies: Callable[[Settings], bool] = lambda chosen: True
    """Where this is false the setting is None, so that a sweep does not repeat a baseline."""


@dataclass(frozen=True)
class Run:
    """One seed of one combination. `random`, NumPy and torch are seeded before it starts."""

    lesson: SimpleNamespace
    """The master's functions and classes, with the model answers."""
    data: Any
    """What `prepare` returned. Runs share it, so they must not change it."""
    settings: Settings
    seed: int
    device: torch.device
    progress: Callable[[int, int], None] = lambda done, total: None


@dataclass(frozen=True)
class Experiment:
    datasets: Mapping[str, Callable[[Path], Any]]
    """Each data set's loader, which is given `--data`. The first is the default."""
    settings: Mapping[str, Setting]
    metrics: Mapping[str, int]
    """The names that `run` returns, with the decimals to show. Published figures are the first."""
    run: Callable[[Run], Mapping[str, float]]
    """Raises `UsageError` for settings that cannot work together."""
    prepare: Callable[[SimpleNamespace, Any], Any] = lambda lesson, data: data
    """Work on the loaded data that is done once for all runs, on the CPU."""
    published: Sequence[tuple[Settings, float]] = ()
    """A figure is shown where these settings hold and all the others are at a default."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """By data set, a line to print under its table, such as the source of the figures."""
    seeds: int = 10
