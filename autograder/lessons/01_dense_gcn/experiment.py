"""Lesson 01's GCN on the standard splits, with the settings of Kipf and Welling (2017)."""

import math
from types import SimpleNamespace
from typing import Any

import click
import torch
from torch_geometric.data import Data

from gnngrader.reproduce.datasets import PLANETOID
from gnngrader.reproduce.experiment import Experiment, Run, Setting
from gnngrader.reproduce.standard_split import METRICS, epochs
from gnngrader.reproduce.words import row_normalised, sparse


def _prepare(lesson: SimpleNamespace, graph: Data) -> dict[str, Any]:
    # The layer only multiplies by its two matrices, so it takes sparse ones as they are.
    adj_hat = sparse(lesson.normalize_adjacency(lesson.adjacency(graph)))
    return graph.to_dict() | {"x": row_normalised(graph.x), "structure": adj_hat}


def _run(run: Run) -> dict[str, float]:
    settings, classes = run.settings, int(run.data["y"].max()) + 1
    model = run.lesson.DenseGCN(
        run.data["x"].size(1), settings["width"], classes, settings["dropout"]
    ).to(run.device)
    # The paper's layers have no bias, so the lesson's are left at zero.
    groups = [
        {"params": [model.layer1.weight], "weight_decay": settings["weight_decay"]},
        {"params": [model.layer2.weight]},
    ]
    optimizer = torch.optim.Adam(groups, lr=settings["lr"])
    lowest, lowest_at = math.inf, 0
    for epoch, scores in enumerate(epochs(model, optimizer, run), start=1):
        if scores.val_loss < lowest:
            lowest, lowest_at = scores.val_loss, epoch
        if epoch - lowest_at >= settings["patience"]:
            break
    return scores.metrics(epoch)


EXPERIMENT = Experiment(
    datasets=PLANETOID,
    settings={
        "width": Setting(click.IntRange(1), 16, "hidden channels"),
        "dropout": Setting(click.FloatRange(0, 1), 0.5, "on each layer's input"),
        "lr": Setting(click.FloatRange(0), 0.01, "Adam's learning rate"),
        "weight_decay": Setting(click.FloatRange(0), 5e-4, "L2, on the first layer"),
        "epochs": Setting(click.IntRange(1), 200, "at most"),
        "patience": Setting(click.IntRange(1), 10, "epochs without a lower validation loss"),
    },
    metrics=METRICS,
    run=_run,
    prepare=_prepare,
    published=[
        ({"dataset": "Cora"}, 81.5),
        ({"dataset": "CiteSeer"}, 70.3),
        ({"dataset": "PubMed"}, 79.0),
    ],
    notes=dict.fromkeys(PLANETOID, "Published: Kipf and Welling, ICLR 2017."),
)
