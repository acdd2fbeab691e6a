"""Lesson 04's GAT on the standard splits, with the settings of Veličković et al. (2018)."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import click
import torch
from torch_geometric.data import Data

from gnngrader.reproduce.datasets import PLANETOID
from gnngrader.reproduce.experiment import Experiment, Run, Setting, Settings
from gnngrader.reproduce.standard_split import METRICS, epochs
from gnngrader.reproduce.words import row_normalised


def _prepare(lesson: SimpleNamespace, graph: Data) -> dict[str, Any]:
    return graph.to_dict() | {"x": row_normalised(graph.x), "structure": graph.edge_index}


def _run(run: Run) -> dict[str, float]:
    settings, classes = run.settings, int(run.data["y"].max()) + 1
    model = run.lesson.GAT(
        run.data["x"].size(1),
        widths=[settings["width"], classes],
        heads=[settings["heads"], settings["output_heads"]],
        dropout=settings["dropout"],
    ).to(run.device)
    model.layers[0].p_input = 0.0  # `epochs` drops the words, which are sparse.
    optimizer = torch.optim.Adam(
        model.parameters(), lr=settings["lr"], weight_decay=settings["weight_decay"]
    )
    # The authors' rule: either record resets the patience, and both together keep the model.
    lowest, highest, record_at, kept = math.inf, 0.0, 0, None
    for epoch, scores in enumerate(epochs(model, optimizer, run), start=1):
        records = (scores.val_loss <= lowest, scores.val_accuracy >= highest)
        if all(records):
            kept = scores
        if any(records):
            lowest, highest = min(lowest, scores.val_loss), max(highest, scores.val_accuracy)
            record_at = epoch
        if epoch - record_at >= settings["patience"]:
            break
    return (kept or scores).metrics(epoch)


def _unless_pubmed(usual: float, on_pubmed: float) -> Callable[[Settings], float]:
    return lambda chosen: on_pubmed if chosen["dataset"] == "PubMed" else usual


EXPERIMENT = Experiment(
    datasets=PLANETOID,
    settings={
        "width": Setting(click.IntRange(1), 8, "channels of each hidden head"),
        "heads": Setting(click.IntRange(1), 8, "in the hidden layer"),
        "output_heads": Setting(click.IntRange(1), _unless_pubmed(1, 8), "averaged"),
        "dropout": Setting(click.FloatRange(0, 1), 0.6, "on inputs, projections and attention"),
        "lr": Setting(click.FloatRange(0), _unless_pubmed(0.005, 0.01), "Adam's learning rate"),
        "weight_decay": Setting(click.FloatRange(0), _unless_pubmed(5e-4, 1e-3), "L2"),
        "epochs": Setting(click.IntRange(1), 100_000, "at most"),
        "patience": Setting(click.IntRange(1), 100, "epochs without a validation record"),
    },
    metrics=METRICS,
    run=_run,
    prepare=_prepare,
    published=[
        ({"dataset": "Cora"}, 83.0),
        ({"dataset": "CiteSeer"}, 72.5),
        ({"dataset": "PubMed"}, 79.0),
    ],
    notes=dict.fromkeys(PLANETOID, "Published: Veličković et al., ICLR 2018."),
)
