"""The claims that lesson 03 makes about batching, pooling and the molecules."""

from functools import partial

import pytest
import torch
from torch_geometric.nn import GCNConv, GraphConv, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_dense_adj

from gnncourse import data, generators
from gnncourse.testing._isolation import isolated


@pytest.fixture(scope="module")
def train_set():
    return data.load_molecules("train")


@pytest.fixture(scope="module")
def test_set():
    return data.load_molecules("test")


@pytest.fixture(scope="module")
def score(answers, test_set):
    """score(conv, molecules) trains with the lesson's own loops, and gives the test MAE."""
    batches = answers.make_batches(test_set, 256, False, answers.collate_graphs)

    def run(conv, molecules, **options):
        with isolated(0):
            model, _ = answers.fit(conv, molecules, batches[:1], **options)
            return answers.evaluate_mae(model, batches)

    return run


@pytest.fixture(scope="module")
def sum_mae(score, train_set):
    return score(GraphConv, train_set)


def test_a_batch_is_block_diagonal_and_changes_no_output(answers, test_set):
    molecules, layer = test_set[:8], GCNConv(7, 16)
    union = answers.collate_graphs(molecules)
    blocks = [to_dense_adj(molecule.edge_index)[0] for molecule in molecules]
    assert torch.equal(to_dense_adj(union.edge_index)[0], torch.block_diag(*blocks))
    separately = torch.cat([layer(molecule.x, molecule.edge_index) for molecule in molecules])
    torch.testing.assert_close(layer(union.x, union.edge_index), separately)


def test_the_score_does_not_depend_on_the_batch_size(answers, test_set):
    model = answers.GraphRegressor(7, 32, 3, GraphConv, answers.mean_pool)
    scores = [
        answers.evaluate_mae(
            model, answers.make_batches(test_set[:50], size, True, answers.collate_graphs)
        )
        for size in (1, 7, 49, 64)
    ]
    assert scores == pytest.approx([scores[0]] * 4, rel=1e-5)


def test_sorted_data_must_be_shuffled(score, train_set):
    by_target = sorted(train_set[:2000], key=lambda molecule: molecule.y.item())
    in_order, shuffled = (score(GraphConv, by_target, epochs=3, shuffle=s) for s in (False, True))
    assert in_order > 0.85 > 0.75 > shuffled


def test_the_network_beats_both_baselines(answers, train_set, test_set, sum_mae):
    baselines = answers.baseline_maes(train_set, test_set)
    assert list(baselines.values()) == pytest.approx([0.90, 0.63], abs=0.01)
    assert sum_mae < min(baselines.values()) - 0.1


@pytest.mark.slow
def test_edges_help_and_help_most_when_summed(answers, score, train_set, sum_mae):
    blind = score(answers.EdgeBlindConv, train_set)
    for conv in (partial(GraphConv, aggr="mean"), GCNConv):
        assert sum_mae + 0.03 < score(conv, train_set) < blind


def gcn_of_ones(graph):
    edge_index, weights = gcn_norm(graph.edge_index, num_nodes=graph.num_nodes)
    return SimpleConv()(torch.ones(graph.num_nodes, 1), edge_index, weights)


@pytest.mark.parametrize("k", [1, 2, 3, 8])
def test_gcn_leaks_a_stars_degree_but_not_a_regular_graphs(k):
    centre = gcn_of_ones(generators.star(k))[0].item()
    assert centre == pytest.approx(1 / (k + 1) + k / (2 * (k + 1)) ** 0.5)
    complete = generators.random_graph(k + 1, k * (k + 1) // 2)
    torch.testing.assert_close(gcn_of_ones(complete), torch.ones(k + 1, 1))
