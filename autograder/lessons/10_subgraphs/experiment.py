"""Each of lesson 10's ways of choosing nodes, against full-batch training."""

import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import click
from torch_geometric.data import Data

from gnncourse import gremlin
from gnncourse.data import load_cora
from gnngrader.errors import UsageError
from gnngrader.reproduce.datasets import PLANETOID
from gnngrader.reproduce.experiment import Experiment, Run, Setting, Settings

_WAYS = ("full-batch", "components", "random", "spectral", "query", "two-hops", "fan-out")
_LESSONS_NAME = {"full-batch": "full batch", "two-hops": "two hops"}
_LESSONS_QUERY = "around-training"
_DATASETS: dict[str, Callable[[Path], Data]] = {"bundled": lambda folder: load_cora(), **PLANETOID}
_NOTE = "" if gremlin.is_installed() else f"The query was left out. {gremlin.HOW_TO_INSTALL}"


def _for(*ways: str) -> Callable[[Settings], bool]:
    return lambda chosen: chosen["way"] in ways


def _default_ways(chosen: Settings) -> list[str]:
    return [way for way in _WAYS if way != "query" or gremlin.is_installed()]


def _way(run: Run, graph: Data) -> Callable[[], Iterator[Data]]:
    name = run.settings["way"]
    options = {key: run.settings[key] for key in ("size", "chosen", "fanout", "query")}
    given = {key: value for key, value in options.items() if value not in (None, _LESSONS_QUERY)}
    way = run.lesson.ways_for(graph, **given)[_LESSONS_NAME.get(name, name)]
    if name == "query":
        if not gremlin.is_installed():
            raise UsageError(gremlin.HOW_TO_INSTALL)
        try:
            first = next(way(), None)
        except gremlin.QueryError as error:
            raise UsageError(f"--set query: {error}") from error
        if first is None:
            raise UsageError(f"--set query: {options['query']} selects no training node.")
    return way


def _run(run: Run) -> dict[str, float]:
    lesson, steps, done = run.lesson, run.settings["steps"], count(1)
    whole = load_cora(run.seed) if run.settings["dataset"] == "bundled" else run.data
    with tempfile.TemporaryDirectory() as folder:
        graph = lesson.on_disk(whole, Path(folder, "features.npy"))
        way = _way(run, graph)

        def with_progress() -> Iterator[Data]:
            for batch in way():
                run.progress(next(done), steps)
                yield batch

        model = lesson.fit(graph, with_progress, run.seed, steps, run.device)
        costs = lesson.costs(graph, way)
        return {
            "test_accuracy": 100 * lesson.accuracy(graph, model, graph.test_mask),
            "val_accuracy": 100 * lesson.accuracy(graph, model, graph.val_mask),
            "edges_kept": costs["edges kept"],
            "most_nodes": costs["most nodes"],
            "peak_mb": costs["peak MB"],
        }


EXPERIMENT = Experiment(
    datasets=_DATASETS,
    settings={
        "way": Setting(click.Choice(_WAYS), _default_ways, "of choosing nodes"),
        "size": Setting(
            click.IntRange(1), 340, "most nodes in a part", _for("components", "random", "spectral")
        ),
        "chosen": Setting(
            click.IntRange(1), 10, "training nodes in a batch", _for("two-hops", "fan-out")
        ),
        "fanout": Setting(click.IntRange(1), 2, "incoming edges for each node", _for("fan-out")),
        "query": Setting(
            click.STRING,
            _LESSONS_QUERY,
            "Gremlin, over the properties train and degree; by default the lesson's query",
            _for("query"),
        ),
        "steps": Setting(click.IntRange(1), 150, "of Adam, one for each batch"),
    },
    metrics={"test_accuracy": 1, "val_accuracy": 1, "edges_kept": 0, "most_nodes": 0, "peak_mb": 1},
    run=_run,
    notes=dict.fromkeys(_DATASETS, _NOTE) if _NOTE else {},
)
