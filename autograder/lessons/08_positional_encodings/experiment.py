"""Lesson 08's transformer on molecules, with no, absolute and relative encodings."""

from functools import partial
from itertools import combinations
from types import SimpleNamespace

import click
import torch
from torch import nn
from torch_geometric.data import Data

from gnngrader.reproduce.datasets import MOLECULES, Molecules
from gnngrader.reproduce.experiment import Experiment, Run, Setting
from gnngrader.reproduce.regression import METRICS, NOTES, fit, training_settings

_PARTS = ("eigenvectors", "walks", "distances")
_ENCODINGS = ["none", *("+".join(parts) for n in (1, 2, 3) for parts in combinations(_PARTS, n))]


def _prepare(lesson: SimpleNamespace, molecules: Molecules) -> dict[str, Data]:
    train, val, test = molecules["train"], molecules["val"], molecules["test"]
    encoded, end = lesson.encode(train + val + test, len(train)), len(train) + len(val)
    rows = {"train": slice(len(train)), "val": slice(len(train), end), "test": slice(end, None)}
    return {split: lesson.select(encoded, chosen) for split, chosen in rows.items()}


def _run(run: Run) -> dict[str, float]:
    lesson, train = run.lesson, run.data["train"]
    model = lesson.MoleculeTransformer(*run.settings["encoding"].split("+"))
    model.embed = nn.Linear(train.x.size(2), model.embed.out_features)  # The lesson's takes 7.
    model.layers = nn.ModuleList(lesson.TransformerLayer() for _ in range(run.settings["layers"]))
    held_out = {
        split: [lesson.select(graphs, rows) for rows in torch.arange(len(graphs.y)).split(256)]
        for split, graphs in run.data.items()
        if split != "train"
    }
    epoch = partial(lesson.shuffled_batches, train, run.settings["batch_size"])
    return fit(model, lesson.mae, epoch, len(train.y), held_out, run)


EXPERIMENT = Experiment(
    datasets=MOLECULES,
    settings={
        "encoding": Setting(
            click.Choice(_ENCODINGS), ["none", *_PARTS, "walks+distances"], "what the model is told"
        ),
        "layers": Setting(click.IntRange(1), 2, "transformer layers, of width 32"),
        **training_settings(batch_size=32),
    },
    metrics=METRICS,
    run=_run,
    prepare=_prepare,
    notes=NOTES,
    seeds=4,
)
