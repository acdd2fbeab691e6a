"""Lesson 11's comparisons of link predictors, on the roads or on ogbl-vessel."""

import copy
import dataclasses
import itertools
import math
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import click
from torch_geometric.data import Data

from gnncourse.data import load_roads
from gnngrader.reproduce.experiment import Experiment, Run, Setting, Settings
from gnngrader.reproduce.vessel import load_vessel

_VESSEL = "ogbl-vessel"
_ENCODERS = ["distance", "mlp", "gcn", "sage", "sage_loops"]
_INPUTS = ["pos", "learned", "pos+learned", "node2vec", "pos+node2vec"]
_SCALINGS = ["z_score", "none", "min_max", "signed_log", "column_l2", "row_l2"]
_PREDICTORS = ["difference", "max", "concat", "cosine", "product", "mean", "sum"]
# Batches of 65,536 in one pass over ogbl-vessel's 4.3 million training edges.
_VESSEL_EPOCH = 66
# Test ROC-AUC with the product and with the difference. The report's logarithm is not ours.
_PUBLISHED = {
    ("mlp", "z_score"): (0.7519, 0.9414),
    ("mlp", "none"): (0.5000, 0.9400),
    ("mlp", "min_max"): (0.6863, 0.9402),
    ("mlp", "column_l2"): (0.5028, 0.8277),
    ("mlp", "row_l2"): (0.6483, 0.8540),
    ("sage_loops", "z_score"): (0.5062, 0.8565),
    ("sage_loops", "none"): (0.5000, 0.8771),
    ("sage_loops", "min_max"): (0.5055, 0.8472),
    ("sage_loops", "column_l2"): (0.5028, 0.7199),
    ("sage_loops", "row_l2"): (0.5036, 0.7611),
}


def _prepare(lesson: SimpleNamespace, graph: Data) -> Callable[[str | None, int], Data]:
    """The task for a kind of negative and a seed. Every model of one seed gets the same."""

    @cache
    def task(negatives: str | None, seed: int) -> Data:
        if "train_pos" in graph:
            return graph
        radius = lesson.nearby_radius(graph) if negatives == "nearby" else math.inf
        return lesson.make_task(graph, radius, seed)

    return task


def _run(run: Run) -> dict[str, float]:
    lesson, settings = run.lesson, run.settings
    task = copy.copy(run.data(settings["negatives"], run.seed)).to(run.device)
    scores = partial(lesson.distance_scores, task)
    if _is_trained(settings):
        names = (field.name for field in dataclasses.fields(lesson.Recipe))
        recipe = lesson.Recipe(**{n: settings[n] for n in names if settings[n] is not None})
        done = itertools.count(10, 10)

        def report(model: Any) -> dict[str, float]:
            run.progress(min(next(done), recipe.steps), recipe.steps)
            return {}

        model = lesson.fit(task, recipe, run.seed, evaluate=report, every=10)
        scores = partial(lesson.model_scores, model, task)
    test, val, train = map(scores, ("test", "val", "train"))
    metrics = {
        "test_auc": lesson.roc_auc(*test),
        "test_hits_20": lesson.hits_at_k(*test, 20),
        "val_auc": lesson.roc_auc(*val),
        "train_auc": lesson.roc_auc(*train),
    }
    # Sorting would give the scores of a run that diverged a rank, and so a plausible metric.
    diverged = any(values.isnan().any() for values in (*test, *val, *train))
    return dict.fromkeys(metrics, math.nan) if diverged else metrics


def _is_trained(chosen: Settings) -> bool:
    return chosen["encoder"] != "distance"


def _has_positions(chosen: Settings) -> bool:
    return _is_trained(chosen) and "pos" in chosen["inputs"]


def _sweep(values: list[str], meaning: str, applies: Callable[[Settings], bool]) -> Setting:
    """All the values for the plain MLP, and the first elsewhere: one change at a time."""
    plain = {"encoder": "mlp", "inputs": "pos", "scaling": "z_score"}

    def default(chosen: Settings) -> list[str]:
        is_plain = all(chosen.get(name, value) == value for name, value in plain.items())
        return values if is_plain else values[:1]

    return Setting(click.Choice(values), default, meaning, applies)


def _budget(kind: click.ParamType, roads: Any, mlp: Any, gnn: Any, meaning: str) -> Setting:
    """The lesson's value on the roads, and the published MLP's or GraphSAGE's on ogbl-vessel."""

    def default(chosen: Settings) -> Any:
        return roads if chosen["dataset"] != _VESSEL else mlp if chosen["encoder"] == "mlp" else gnn

    return Setting(kind, default, meaning, _is_trained)


_COUNT = click.IntRange(1)
EXPERIMENT = Experiment(
    datasets={"roads": lambda folder: load_roads(), _VESSEL: load_vessel},
    settings={
        "negatives": Setting(
            click.Choice(["nearby", "uniform"]),
            "nearby",
            "how they are drawn (ogbl-vessel has its own)",
            lambda chosen: chosen["dataset"] != _VESSEL,
        ),
        "encoder": Setting(click.Choice(_ENCODERS), _ENCODERS, "or plain distance"),
        "inputs": _sweep(_INPUTS, "positions, an embedding, or both", _is_trained),
        "scaling": _sweep(_SCALINGS, "of the positions", _has_positions),
        "predictor": _sweep(_PREDICTORS, "how two nodes are combined", _is_trained),
        "symmetry": Setting(
            click.Choice(["order", "average"]),
            "order",
            "of a pair (with no positions, always average)",
            _has_positions,
        ),
        "hide": Setting(
            click.BOOL,
            lambda chosen: chosen["dataset"] != _VESSEL,
            "take each step's supervision edges out of the message edges",
            lambda chosen: chosen["encoder"] not in ("distance", "mlp"),
        ),
        "layers": _budget(_COUNT, 2, 3, 1, "of the encoder"),
        "width": _budget(_COUNT, 32, 64, 64, "hidden channels"),
        "steps": _budget(_COUNT, 300, 1000 * _VESSEL_EPOCH, 100 * _VESSEL_EPOCH, "of Adam"),
        "batch_size": _budget(_COUNT, 256, 65_536, 65_536, "positives in a step"),
        "lr": _budget(click.FloatRange(0), 0.03, 0.001, 0.001, "Adam's learning rate"),
    },
    metrics={"test_auc": 3, "test_hits_20": 2, "val_auc": 3, "train_auc": 3},
    run=_run,
    prepare=_prepare,
    published=[
        (
            {"dataset": _VESSEL, "encoder": e, "inputs": "pos", "scaling": s, "predictor": p},
            figure,
        )
        for (e, s), figures in _PUBLISHED.items()
        for p, figure in zip(("product", "difference"), figures, strict=True)
    ],
    notes={
        _VESSEL: "Published: github.com/skepsun/ogbl_vessel_baselines. Its networks differ in "
        "detail from the lesson's: see docs/results/11_link_prediction.md."
    },
    seeds=5,
)
