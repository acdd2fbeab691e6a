"""Lesson 03's regressor and loops, with each of its layers and poolings."""

from functools import partial

import click
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GATConv, GCNConv, GraphConv

from gnngrader.reproduce.datasets import MOLECULES
from gnngrader.reproduce.experiment import Experiment, Run, Setting
from gnngrader.reproduce.regression import METRICS, NOTES, at_best_epoch, training_settings

_CONVS = {"sum": GraphConv, "mean": partial(GraphConv, aggr="mean"), "gcn": GCNConv, "gat": GATConv}


def _run(run: Run) -> dict[str, float]:
    lesson, settings, epochs = run.lesson, run.settings, run.settings["epochs"]

    def batches(split: str, size: int = 256) -> list[Data]:
        made = lesson.make_batches(run.data[split], size, split == "train", lesson.collate_graphs)
        return [graphs.to(run.device) for graphs in made]

    model = lesson.GraphRegressor(
        run.data["train"][0].num_features,
        settings["width"],
        settings["layers"],
        _CONVS.get(settings["conv"], lesson.EdgeBlindConv),
        getattr(lesson, f"{settings['pool']}_pool"),
    ).to(run.device)
    optimizer = torch.optim.Adam(model.parameters())
    val, test, maes = batches("val"), batches("test"), []
    for epoch in range(1, epochs + 1):
        # As in the lesson, the last third of the epochs take a fifth of the rate.
        optimizer.param_groups[0]["lr"] = settings["lr"] / (1 if 3 * epoch <= 2 * epochs else 5)
        lesson.train_epoch(model, batches("train", settings["batch_size"]), optimizer)
        maes.append((lesson.evaluate_mae(model, val), lesson.evaluate_mae(model, test)))
        run.progress(epoch, epochs)
    return at_best_epoch(model, maes)


EXPERIMENT = Experiment(
    datasets=MOLECULES,
    settings={
        "conv": Setting(click.Choice([*_CONVS, "no_edges"]), [*_CONVS, "no_edges"], "the layer"),
        "pool": Setting(click.Choice(["mean", "sum", "max"]), "mean", "the read-out"),
        "layers": Setting(click.IntRange(1), 3, "graph layers"),
        "width": Setting(click.IntRange(1), 32, "hidden channels"),
        **training_settings(batch_size=64),
    },
    metrics=METRICS,
    run=_run,
    notes=NOTES,
    seeds=4,
)
