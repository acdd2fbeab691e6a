"""One training epoch of lesson 08's transformer with all three encodings, two ways.

The lesson's way computes the encodings once, and attends with dense products on padded batches
of molecules of about one size. The plain way computes them in a data set's transform, so at every
access, and attends along a complete edge list, which has no padding to save. Both use the lesson's
own encoding functions, weights, batch size and fused Adam, and the run stops unless they give the
same predictions and gradients.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data, Dataset
from torch_geometric.loader import DataLoader
from torch_geometric.nn import global_mean_pool
from torch_geometric.utils import dense_to_sparse, scatter, softmax, to_dense_adj

from gnncourse import data
from gnngrader.authoring.in_process import define_answers
from gnngrader.core.cells import read_master

NAME = "08_positional_encodings"
MASTER = Path(__file__).parents[1] / "source" / NAME / f"{NAME}.ipynb"
lesson = SimpleNamespace(**define_answers(read_master(MASTER)))
USES = ("eigenvectors", "walks", "distances")


class EncodedAtAccess(Dataset):
    """Gives each molecule its encodings and a complete edge list whenever it is asked for."""

    def __init__(self, molecules: list[Data]) -> None:
        super().__init__(transform=self.encode)
        self.molecules = molecules
        walks = torch.cat([lesson.random_walk_pe(self.adj(m), 16)[0] for m in molecules])
        self.mean, self.scale = walks.mean(0), walks.std(0) + 1e-4

    def len(self) -> int:
        return len(self.molecules)

    def get(self, index: int) -> Data:
        return self.molecules[index]

    @staticmethod
    def adj(molecule: Data) -> Tensor:
        return to_dense_adj(molecule.edge_index, max_num_nodes=molecule.num_nodes)

    def encode(self, molecule: Data) -> Data:
        adj = self.adj(molecule)
        edge_index, _ = dense_to_sparse(torch.ones_like(adj[0]))
        source, target = edge_index
        return Data(
            x=molecule.x,
            y=molecule.y,
            edge_index=edge_index,
            eigenvectors=lesson.scaled_eigenvectors(molecule, 8),
            walks=(lesson.random_walk_pe(adj, 16)[0] - self.mean) / self.scale,
            buckets=lesson.distance_buckets(adj, 8)[0, target, source],
        )


class EdgeListTransformer(nn.Module):
    """The function that `dense` computes, from the same parameters, edge by edge."""

    def __init__(self, dense: nn.Module) -> None:
        super().__init__()
        self.dense = dense

    def forward(self, graphs: Batch) -> Tensor:
        model, (source, target) = self.dense, graphs.edge_index
        signs = lesson.flip_signs(torch.ones(graphs.num_graphs, 1, 8), self.training)
        vectors = graphs.eigenvectors * signs[graphs.batch, 0]
        h = model.embed(graphs.x) + model.embed_eigenvectors(vectors)
        h = h + model.embed_walks(graphs.walks)
        bias = model.bias_of(graphs.buckets.unsqueeze(0))[0].T
        for layer in model.layers:
            query, key, value = layer.project(h).unflatten(1, (3, 4, 8)).unbind(1)
            # `index_select`, as in PyG's own layers: plain indexing has a slower backward pass.
            products = (query / 8**0.5).index_select(0, target) * key.index_select(0, source)
            weights = softmax(products.sum(2) + bias, target, num_nodes=len(h))
            messages = weights.unsqueeze(2) * value.index_select(0, source)
            h = layer.update(h, scatter(messages, target, dim_size=len(h)).flatten(1))
        return model.head(global_mean_pool(h, graphs.batch)).squeeze(1)


def new_model() -> nn.Module:
    torch.manual_seed(0)
    model = lesson.MoleculeTransformer(*USES)
    nn.init.normal_(model.table, std=0.1)  # a table of zeros would hide wrong buckets
    return model


def assert_same_function(padded: Data, edge_list: Batch) -> None:
    results = []
    for model, graphs in [(new_model(), padded), (EdgeListTransformer(new_model()), edge_list)]:
        out = model.eval()(graphs)
        results.append([out, *torch.autograd.grad(out.mean(), list(model.parameters()))])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


def seconds_for_epoch(model: nn.Module, batches: Callable[[], Iterable[Data]]) -> float:
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005, fused=True)
    start = time.process_time()
    for graphs in batches():
        optimizer.zero_grad()
        lesson.mae(model, graphs).backward()
        optimizer.step()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--molecules", type=int, default=10_000, help="from 1 to 10,000")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=3, help="epochs, of which the median counts")
    options = parser.parse_args()
    if not 1 <= options.molecules <= 10_000 or min(options.batch_size, options.repeats) < 1:
        parser.error("--molecules must be from 1 to 10,000, and the other options at least 1")
    torch.set_num_threads(1)
    molecules = data.load_molecules("train", options.molecules)

    start = time.process_time()
    padded = lesson.encode(molecules, len(molecules))
    encoding = time.process_time() - start
    at_access = EncodedAtAccess(molecules)
    stored = list(at_access)
    assert_same_function(lesson.select(padded, slice(64)), Batch.from_data_list(stored[:64]))

    loader = partial(DataLoader, batch_size=options.batch_size, shuffle=True)
    ways = {
        "Complete edge list, encodings at each access": partial(loader, at_access),
        "Complete edge list, encodings stored": partial(loader, stored),
        "Padded, encodings stored": partial(lesson.shuffled_batches, padded, options.batch_size),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    # The ways take turns, so that a busy spell on the machine does not fall on one alone.
    for _ in range(options.repeats):
        for name, batches in ways.items():
            model = new_model() if name.startswith("Padded") else EdgeListTransformer(new_model())
            times[name].append(seconds_for_epoch(model, batches))
    medians = {name: statistics.median(values) for name, values in times.items()}
    plain, _, ours = medians.values()
    medians["Padded, first epoch, with the time to encode"] = ours + encoding

    print(f"{len(molecules):,} molecules in batches of {options.batch_size}, on one thread.\n")
    print("| Way | CPU s an epoch | Times as fast as the plain way |\n|---|---|---|")
    for name, seconds in medians.items():
        print(f"| {name} | {seconds:.2f} | {plain / seconds:.1f} |")


if __name__ == "__main__":
    main()
