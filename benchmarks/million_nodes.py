"""The peak memory of one epoch of lesson 10's fan-out training, with 4 GB of features on disk.

The sampler, the reader, the network and the loss are the lesson's own. Another process generates
the graph. The figure is this process's peak resident set size, as the kernel records it, so it
includes Python, the libraries and every page of the file while that page is mapped. As a control,
the run ends by touching every row through one map, which must raise the same figure by about the
size of the file. The files are deleted afterwards. It needs Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import degree

from gnngrader.authoring.in_process import define_answers
from gnngrader.core.cells import read_master

MASTER = Path(__file__).parents[1] / "source" / "10_subgraphs" / "10_subgraphs.ipynb"
CLASSES = 10
HELD_OUT = 1000
LIMIT_MB = 1500


def generate(folder: Path, num_nodes: int, width: int) -> None:
    """Node i has class i mod 10, weak signs of it in its features, and about ten neighbours.

    Neighbours mostly share a class, but lie anywhere in the file, which is the hard case for a map.
    """
    rng = np.random.default_rng(0)
    first, second = rng.integers(num_nodes, size=(2, 5 * num_nodes))
    alike = (second - second % CLASSES + first % CLASSES) % num_nodes
    second = np.where(rng.random(len(first)) < 0.8, alike, second)
    keys = np.concatenate([first * num_nodes + second, second * num_nodes + first])
    keys = np.unique(keys[np.tile(first != second, 2)])
    np.save(folder / "edges.npy", np.stack(np.divmod(keys, num_nodes)))

    centres = rng.standard_normal((CLASSES, width), dtype=np.float32) * (1.5 / width**0.5)
    with (folder / "features.npy").open("wb") as file:
        header = {"descr": centres.dtype.str, "fortran_order": False, "shape": (num_nodes, width)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, num_nodes, 10_000):
            classes = np.arange(start, min(start + 10_000, num_nodes)) % CLASSES
            noise = rng.standard_normal((len(classes), width), dtype=np.float32)
            (centres[classes] + noise).tofile(file)


def peak_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(folder: Path, options: argparse.Namespace) -> float:
    """Print the table, and return the peak at the end of the epoch."""
    lesson = SimpleNamespace(**define_answers(read_master(MASTER)))
    peaks = {"Python and the libraries": peak_mb()}
    ids, path = torch.arange(options.nodes), folder / "features.npy"
    edge_index = torch.from_numpy(np.load(folder / "edges.npy"))
    graph = Data(
        edge_index=edge_index,
        y=ids % CLASSES,
        train_mask=ids >= HELD_OUT,
        degrees=degree(edge_index[1], options.nodes),
        path=path,
        width=options.width,
        num_nodes=options.nodes,
    )
    peaks["Edges, labels and degrees loaded"] = peak_mb()
    way = lesson.ways_for(graph, chosen=options.chosen, fanout=options.fanout)["fan-out"]
    sizes, chosen = [], torch.zeros(options.nodes, dtype=torch.bool)

    def counted() -> Iterator[Data]:
        for batch in way():
            sizes.append(batch.num_nodes)
            chosen[batch.nodes[: batch.num_chosen]] = True
            yield batch

    steps, start = -(-(options.nodes - HELD_OUT) // options.chosen), time.process_time()
    model = lesson.fit(graph, counted, seed=0, steps=steps)
    seconds, peak = time.process_time() - start, peak_mb()
    assert chosen.equal(graph.train_mask), "an epoch must choose every training node"
    peaks["One epoch"] = peak
    accuracy = lesson.accuracy(graph, model, ~graph.train_mask)
    peaks["Held-out nodes scored"] = peak_mb()
    np.load(path, mmap_mode="r")[:, 0].sum()
    peaks["Control: every row touched through one map"] = peak_mb()

    print(
        f"{options.nodes:,} nodes, {graph.num_edges:,} directed edges, "
        f"{path.stat().st_size / 1e9:.2f} GB of features.\n"
        f"One epoch: {steps} steps, {sum(sizes):,} rows read, at most {max(sizes):,} in a batch, "
        f"{seconds:.0f} CPU s on one thread.\n"
        f"Accuracy on {HELD_OUT:,} held-out nodes: {accuracy:.1%} (chance is {1 / CLASSES:.0%}).\n"
    )
    print("| After | Peak resident MB so far |\n|---|---|")
    for stage, megabytes in peaks.items():
        print(f"| {stage} | {megabytes:,.0f} |")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=1000, help="features for each node")
    parser.add_argument("--chosen", type=int, default=4000, help="training nodes in a batch")
    parser.add_argument("--fanout", type=int, default=2)
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir()),
        help="where the files go for the run; choose a real disk, and not a tmpfs",
    )
    options = parser.parse_args()
    if options.nodes <= HELD_OUT or min(options.width, options.chosen, options.fanout) < 1:
        parser.error(f"--nodes must be over {HELD_OUT}, and the other numbers at least 1")
    needed = options.nodes * (4 * options.width + 160)
    if not options.folder.is_dir() or shutil.disk_usage(options.folder).free < needed:
        parser.error(f"{options.folder} must be a folder with {needed / 1e9:.1f} GB free")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        arguments = Path(scratch), options.nodes, options.width
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(generate, arguments)
        peak = measure(Path(scratch), options)
    if peak >= LIMIT_MB:
        sys.exit(f"The epoch's peak of {peak:,.0f} MB is not under {LIMIT_MB:,} MB.")


if __name__ == "__main__":
    main()
