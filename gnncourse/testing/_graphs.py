"""Small graphs, written out by hand."""

import torch
from torch import Tensor


def edges(*pairs: tuple[int, int]) -> Tensor:
    """An `edge_index` from (source, target) pairs.

    >>> edges((0, 1), (2, 1)).tolist()
    [[0, 2], [1, 1]]
    """
    return torch.tensor(pairs, dtype=torch.long).reshape(-1, 2).T.contiguous()


def both_ways(*pairs: tuple[int, int]) -> Tensor:
    """An undirected graph's `edge_index`: the pairs, and then each of them reversed.

    >>> both_ways((0, 1)).tolist()
    [[0, 1], [1, 0]]
    """
    return edges(*pairs, *((target, source) for source, target in pairs))


def ring(num_nodes: int, *, directed: bool = True) -> Tensor:
    """A cycle, which serves as an input of any size.

    >>> ring(3).tolist()
    [[0, 1, 2], [1, 2, 0]]
    """
    pairs = [(node, (node + 1) % num_nodes) for node in range(num_nodes)]
    return edges(*pairs) if directed else both_ways(*pairs)
