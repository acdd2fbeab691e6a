"""Each property accepts a function that has it, and refuses one that does not."""

import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import global_add_pool

from gnncourse.testing import Diagnosis
from gnngrader import testing as checks

EDGES = torch.tensor([[0, 1, 2], [1, 2, 3]])
X = checks.Draw(0).floats(5, 3)


def spread(x, edge_index):
    return checks.dense(edge_index, len(x)) @ x


@pytest.mark.parametrize(
    ("expect", "good", "bad"),
    [
        (checks.expect_equivariant, spread, lambda x, e: x.cumsum(0)),
        (checks.expect_invariant, lambda x, e: spread(x, e).sum(0), lambda x, e: x),
        (
            lambda run, x, e, draw: checks.expect_local(run, x, e, 1, draw),
            spread,
            lambda x, e: spread(x, e.flip(0)),
        ),
    ],
)
def test_symmetry_and_locality(expect, good, bad):
    for seed in range(10):
        expect(good, X, EDGES, checks.Draw(seed))
        with pytest.raises(Diagnosis):
            expect(bad, X, EDGES, checks.Draw(seed))


def test_batch_independence():
    graphs = [Data(x=X[:2]), Data(x=X[2:])]
    checks.expect_batch_independent(lambda b: global_add_pool(b.x, b.batch), graphs)
    with pytest.raises(Diagnosis, match="other graphs"):
        checks.expect_batch_independent(lambda b: b.x - b.x.mean(0), graphs)


def test_gradients():
    x, layer = X.clone().requires_grad_(), torch.nn.Linear(3, 2)
    checks.expect_same_gradients(x * x, x**2, {"x": (x, x)}, checks.Draw(0))
    with pytest.raises(Diagnosis, match="gradient of `x`"):
        checks.expect_same_gradients(x * x.detach(), x**2, {"x": (x, x)}, checks.Draw(0))
    checks.expect_trainable(layer, layer(X))
    with pytest.raises(Diagnosis, match="no gradient flows .* to `bias`"):
        checks.expect_trainable(layer, X @ layer.weight.T)


def test_draws_depend_on_the_seed_alone():
    def edges(seed):
        return [graph.edge_index.tolist() for graph in checks.Draw(seed).graphs(directed=True)]

    assert edges(1) == edges(1) != edges(2)
