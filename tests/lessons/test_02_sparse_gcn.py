"""The claims of lesson 02, on its model answers."""

import pytest
import torch
from torch.func import functional_call
from torch_geometric.nn import DenseGCNConv, GCNConv

from gnncourse import data, generators
from gnngrader.testing import dense


def output_and_gradients(layer, structure):
    """The same features and parameters go into every layer."""
    generator = torch.Generator().manual_seed(0)
    shapes = [(30, 5), (5, 3), (3,)]
    x, weight, bias = (torch.randn(s, generator=generator, requires_grad=True) for s in shapes)
    stored = {"lin.weight": weight.T} if hasattr(layer, "lin") else {"weight": weight}
    out = functional_call(layer, {**stored, "bias": bias}, (x, structure), strict=True).view(30, 3)
    return [out, *torch.autograd.grad(out.square().mean(), [x, weight, bias])]


def assert_agrees(answers, edge_index, other, structure):
    sparse = output_and_gradients(answers.SparseGCNLayer(5, 3), edge_index)
    torch.testing.assert_close(sparse, output_and_gradients(other, structure), atol=1e-5, rtol=0)


@torch.no_grad()
def smooth(answers, x, edge_index, rounds):
    layer = answers.SparseGCNLayer(x.size(1), x.size(1))
    torch.nn.init.eye_(layer.weight)
    for _ in range(rounds):
        x = layer(x, edge_index)
    return x


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("num_edges", [0, 15, 60])
def test_sparse_layer_equals_both_of_pygs(answers, directed, num_edges):
    edges = generators.random_graph(30, num_edges, directed=directed).edge_index
    edges = torch.cat([edges, edges[:, :2]], dim=1) if directed else edges
    assert_agrees(answers, edges, GCNConv(5, 3), edges)
    assert_agrees(answers, edges, DenseGCNConv(5, 3), dense(edges, 30))


@pytest.mark.parametrize("num_edges", [0, 15, 60])
def test_sparse_layer_equals_the_dense_layer_of_lesson_01(answers, model_answers, num_edges):
    edges = generators.random_graph(30, num_edges).edge_index
    earlier = model_answers("01_dense_gcn")
    adj_hat = earlier["normalize_adjacency"](dense(edges, 30))
    assert_agrees(answers, edges, earlier["DenseGCNLayer"](5, 3), adj_hat)


def test_smoothing_tends_to_root_degree_times_a_row_for_each_component(answers):
    edges = torch.cat([generators.barbell(4, 1).edge_index, generators.star(6).edge_index + 9], 1)
    x = torch.rand(16, 3, generator=torch.Generator().manual_seed(0))
    root_degree = (dense(edges, 16).sum(1, keepdim=True) + 1).sqrt()
    limit = smooth(answers, x, edges, 300)
    for nodes in (slice(0, 9), slice(9, 16)):
        u = root_degree[nodes]
        torch.testing.assert_close(limit[nodes], u @ u.T @ x[nodes] / (u.T @ u), atol=1e-4, rtol=0)
    assert limit.std(0).min() > 0.01
    energies = [answers.dirichlet_energy(smooth(answers, x, edges, k), edges) for k in range(20)]
    assert energies == sorted(energies, reverse=True)
    assert answers.dirichlet_energy(limit, edges) < 1e-8


def test_on_cora_some_smoothing_helps_and_much_more_harms(answers):
    cora = data.load_cora()
    known, topics = cora.x[cora.train_mask], torch.eye(7)[cora.y[cora.train_mask]]
    # Ridge regression stands in for the lesson's linear classifier, and needs no training loop.
    scores = cora.x @ known.T @ torch.linalg.solve(known @ known.T + 10 * torch.eye(140), topics)
    predicted = {k: smooth(answers, scores, cora.edge_index, k).argmax(1) for k in (0, 8, 1024)}
    accuracy = {k: (p == cora.y)[cora.test_mask].float().mean() for k, p in predicted.items()}
    assert accuracy[8] > accuracy[0] + 0.15
    assert accuracy[1024] < accuracy[0] - 0.1
