"""Lesson 05's comparison of layers, each at the width that fits one budget of parameters."""

from collections.abc import Iterable
from functools import partial

import click
from torch import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from gnngrader.reproduce.datasets import MOLECULES
from gnngrader.reproduce.experiment import Experiment, Run, Setting
from gnngrader.reproduce.regression import METRICS, NOTES, fit, training_settings

# The keys of the lesson's RECIPES, under names that a shell needs no quotes for.
_RECIPES = {
    "gat": "GAT",
    "transformer": "transformer",
    "bond_hidden": "BondConv, types hidden",
    "transformer_types": "transformer with types",
    "bond_types": "BondConv with types",
}


def _run(run: Run) -> dict[str, float]:
    lesson, settings, recipe = run.lesson, run.settings, _RECIPES[run.settings["conv"]]

    def batches(split: str, size: int = 256) -> Iterable[Data]:
        loader = DataLoader(run.data[split], size, shuffle=split == "train")
        return map(lesson.hide_bond_types, loader) if recipe == lesson.HIDDEN else loader

    conv = lesson.RECIPES[recipe]
    width = lesson.width_for(conv, settings["budget"])
    model = lesson.MoleculeNetwork(conv, width)
    model.embed = nn.Linear(run.data["train"][0].num_features, width)  # The lesson's takes 7.
    held_out = {split: list(batches(split)) for split in ("val", "test")}
    epoch = partial(batches, "train", settings["batch_size"])
    return fit(model, lesson.batch_mae, epoch, len(run.data["train"]), held_out, run)


EXPERIMENT = Experiment(
    datasets=MOLECULES,
    settings={
        "conv": Setting(click.Choice(list(_RECIPES)), list(_RECIPES), "the layer"),
        # The lesson tries widths up to 64, where its leanest model has about 14,000.
        "budget": Setting(click.IntRange(1, 14_000), 8000, "parameters, which set the width"),
        **training_settings(batch_size=32),
    },
    metrics=METRICS,
    run=_run,
    notes=NOTES,
    seeds=4,
)
