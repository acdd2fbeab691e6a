"""The claims of lesson 04, on its model answers."""

import io

import matplotlib.pyplot as plt
import pytest
import torch
from torch.func import functional_call
from torch_geometric.nn import GATConv

from gnncourse import data, generators, train
from gnngrader.authoring.in_process import define_answers, failure
from gnngrader.authoring.samples import load_samples, with_answers


def trained(answers, graph, seed, uniform, architecture, **settings):
    torch.manual_seed(seed)
    model = answers.GAT(graph.num_features, **architecture)
    if uniform:
        answers.make_uniform(model)
    train(model, answers.node_loss, graph, seed=seed, label=None, **settings)
    return model


@torch.no_grad()
def share_of_uniform_entropy(answers, model, graph):
    _, edges, alpha = model.layers[0](graph.x, graph.edge_index, return_attention=True)
    sizes = edges[1].bincount()
    entropy = answers.attention_entropy(alpha, edges[1], graph.num_nodes)
    return (entropy / sizes.log().unsqueeze(1))[sizes > 1]


@pytest.mark.parametrize("concat", [True, False])
@pytest.mark.parametrize("num_edges", [0, 15, 90])
def test_layer_equals_gatconv_in_outputs_and_gradients(answers, concat, num_edges):
    torch.manual_seed(0)
    edges = generators.random_graph(30, num_edges, directed=True).edge_index
    inputs = torch.randn(30, 5, requires_grad=True), torch.cat([edges, edges[:, :2]], dim=1)
    rates = {"p_input": 0.6, "p_projection": 0.6, "p_attention": 0.6}
    layer = answers.GATLayer(5, 4, heads=3, concat=concat, **rates).eval()
    torch.nn.init.normal_(layer.bias)
    lent = {"lin.weight": layer.weight.T, "bias": layer.bias}
    lent |= {"att_src": layer.att_src[None], "att_dst": layer.att_dst[None]}
    conv = GATConv(5, 4, heads=3, concat=concat).eval()
    ours, theirs = (
        [out, *torch.autograd.grad(out.square().mean(), [inputs[0], *layer.parameters()])]
        for out in (layer(*inputs), functional_call(conv, lent, inputs, strict=True))
    )
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)


def test_every_target_ranks_the_sources_alike(answers):
    torch.manual_seed(0)
    complete = generators.random_graph(6, 30, directed=True).edge_index
    _, edges, alpha = answers.GATLayer(5, 4, heads=3)(torch.randn(6, 5), complete, True)
    ranking = torch.zeros(6, 6, 3).index_put((edges[1], edges[0]), alpha).argsort(dim=1)
    assert (ranking == ranking[0]).all()


@pytest.mark.parametrize("seed", range(3))
def test_only_learned_attention_finds_the_marked_neighbour(answers, seed):
    graph, architecture = answers.marked_neighbours(seed), {"widths": [4], "heads": [2]}
    learned, uniform = (
        trained(answers, graph, seed, flag, architecture, steps=60, lr=0.05)
        for flag in (False, True)
    )
    assert answers.held_out_accuracy(learned, graph) > 0.97
    assert 0.3 < answers.held_out_accuracy(uniform, graph) < 0.6
    assert share_of_uniform_entropy(answers, learned, graph).median() < 0.1
    assert share_of_uniform_entropy(answers, uniform, graph).min() > 0.999


@pytest.mark.slow
def test_on_cora_attention_stays_near_uniform_and_brings_no_clear_gain(answers):
    cora, architecture = data.load_cora(), {"widths": [8, 7], "heads": [8, 1], "dropout": 0.6}
    models = [
        trained(answers, cora, 0, flag, architecture, steps=50, weight_decay=5e-4)
        for flag in (False, True)
    ]
    learned, uniform = (answers.held_out_accuracy(model, cora) for model in models)
    assert min(learned, uniform) > 0.75
    assert abs(learned - uniform) < 0.03
    assert (share_of_uniform_entropy(answers, models[0], cora) > 0.95).float().mean() > 0.9
    _, edges, alpha = models[0].layers[0](cora.x, cora.edge_index, return_attention=True)
    twice_uniform = alpha * edges[1].bincount()[edges[1], None] >= 2
    assert 0 < twice_uniform.float().mean() < 0.01


@pytest.mark.filterwarnings("error")
def test_the_control_draws_at_its_extremes(answers):
    cora = data.load_cora()
    model, degrees = answers.GAT(1433, [8, 7], [8, 1]).eval(), cora.edge_index[1].bincount()
    for node, head in [(0, 0), (2707, 7), (int(degrees.argmin()), 0), (int(degrees.argmax()), 7)]:
        answers.draw_attention(model, cora, node, head)
        heights = [bar.get_height() for bar in plt.gcf().axes[1].patches]
        assert len(heights) == degrees[node] + 1
        assert sum(heights) == pytest.approx(1, abs=1e-5)
        plt.savefig(io.BytesIO())
        plt.close()


@pytest.mark.parametrize(
    ("mistake", "part", "earlier"),
    [
        ("softmax grouped by source", "dropout", '"GATLayer"'),
        ("a skip that is always on", "dropout", '"GATLayer"'),
        ("no self-loops", "skip", '"GATLayer"'),
        ("always multiplies by skip_weight", "dropout", '"GATLayer", "skip"'),
        # These faults do not disturb the dropouts, so they cost none of their points.
        ("vectors swapped", "dropout", None),
        ("no projected skip", "dropout", None),
    ],
)
def test_a_later_check_sends_an_earlier_fault_back(notebook, mistake, part, earlier):
    master = notebook("source", "04_gat")
    (sample,) = (sample for sample in load_samples("04_gat", master) if sample.name == mistake)
    namespace = define_answers(with_answers(master, {"GATLayer": sample.source}))
    told = failure(f'gnncourse.check("GATLayer", "{part}")', namespace)
    assert f"Pass `gnncourse.check({earlier})` first" in str(told) if earlier else told is None
