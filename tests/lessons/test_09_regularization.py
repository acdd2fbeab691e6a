"""The claims of lesson 09 and its full-size experiment, on the model answers."""

import csv
import shutil

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from click.testing import CliRunner
from torch_geometric.nn import GATConv, GCNConv

from gnncourse import data, generators
from gnngrader.errors import UsageError
from gnngrader.reproduce import grid
from gnngrader.reproduce.command import reproduce
from gnngrader.reproduce.experiment import Run
from support import lesson_file

full_size = lesson_file("09_regularization", "experiment")

LESSON = "09_regularization"
EXPERIMENT = full_size.EXPERIMENT


@pytest.fixture(scope="module")
def cora(answers):
    return answers.prepare(data.load_cora(0))


def small_graph():
    """Irregular and directed, with empty rows and columns of `x`."""
    graph = generators.random_graph(12, 20, directed=True)
    graph.x = torch.rand(12, 5) * (torch.rand(12, 5) < 0.6)
    graph.x[-1], graph.x[:, -1] = 0, 0
    return graph


def three_communities():
    graph = generators.communities([60] * 3, 0.1, 0.01)
    graph.y = torch.arange(180) // 60
    graph.x = torch.rand(180, 6) + F.one_hot(graph.y, 6) / 3
    return graph


def test_sparse_products_and_their_gradients_equal_dense_ones(answers):
    matrix, dense = small_graph().x, torch.randn(5, 3, requires_grad=True)
    direction = torch.randn(12, 3)
    for product in (torch.matmul, torch.mm, torch.sparse.mm, lambda a, b: a @ b):
        result = product(answers.SparseMatrix(matrix), dense)
        torch.testing.assert_close(result, matrix @ dense)
        (gradient,) = torch.autograd.grad(result, dense, direction)
        torch.testing.assert_close(gradient, matrix.T @ direction)


def test_sparse_dropout_drops_the_same_entries_forward_and_backward(answers):
    whole, identity = answers.SparseMatrix(torch.ones(60, 50)), torch.eye(50, requires_grad=True)
    dropped = answers.drop(whole, 0.6, True) @ identity
    assert dropped.unique().tolist() == pytest.approx([0, 2.5])
    assert dropped.mean().item() == pytest.approx(1, abs=0.1)
    direction = torch.randn(60, 50)
    (gradient,) = torch.autograd.grad(dropped, identity, direction)
    torch.testing.assert_close(gradient, dropped.T @ direction, atol=1e-4, rtol=0)
    assert (answers.drop(whole, 0.6, False) @ identity == 1).all()


@pytest.mark.parametrize("network", ["GCN", "GAT"])
def test_the_fast_networks_equal_pygs_plain_layers(answers, network):
    graph, model = small_graph(), answers.NETWORKS[network](5, 3).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    if network == "GCN":
        first, second, activation, extra = GCNConv(5, 64), GCNConv(64, 3), F.relu, {}
    else:
        first, second, activation = GATConv(5, 16, heads=8), GATConv(128, 3), F.elu
        extra = {"lin.weight": model.project.weight}
    first.load_state_dict(model.first.state_dict() | extra)
    second.load_state_dict(model.second.state_dict())
    x = graph.x / graph.x.sum(1, keepdim=True).clamp(min=1e-9)
    expected = second(activation(first(x, graph.edge_index)), graph.edge_index)
    torch.testing.assert_close(model(answers.prepare(graph)), expected)


def test_no_method_reads_a_test_label_and_each_changes_the_result(answers):
    graph = three_communities().update(full_size.random_split(torch.arange(180) // 60, 0))
    scrambled = graph.clone()
    scrambled.y[graph.test_mask] = 0
    results = []
    for method, mu in [("laplacian", 0), *((m, 0.3) for m in answers.PHIS + answers.BASELINES)]:
        one, other = (
            answers.fit("GCN", answers.prepare(g), answers.make_loss(method, mu), 0, max_epochs=12)
            for g in (graph, scrambled)
        )
        assert one["z"].equal(other["z"]) and one["test"] != other["test"]
        assert not any(one["z"].equal(earlier) for earlier in results)
        results.append(one["z"])


def test_fit_stops_after_its_patience_and_reports_the_best_epoch(answers, cora):
    run = answers.fit("GCN", cora, answers.plain_loss, 0, patience=10)
    best = max(run["curve"], key=run["curve"].get)
    assert len(run["curve"]) == best + 10
    assert run["validation"] == run["curve"][best]


def test_cross_entropy_raises_confidence_and_too_much_of_it_ruins_accuracy(answers, cora):
    def run(method, mu):
        return answers.fit(
            "GCN", cora, answers.make_loss(method, mu), 0, patience=80, max_epochs=80
        )

    plain = run("cross_entropy", 0)
    confidence = answers.confidences(plain).mean()
    assert answers.confidences(run("cross_entropy", 0.5)).mean() > confidence + 0.1
    assert answers.confidences(run("kl_divergence", 0.5)).mean() < confidence + 0.1
    assert run("cross_entropy", 1.5)["validation"] < plain["validation"] - 20


@pytest.mark.slow
def test_p_reg_helps_a_gcn_most_on_the_largest_class_and_helps_an_mlp_more(answers):
    splits = answers.on_splits.__globals__["splits"] = [
        answers.prepare(data.load_cora(seed)) for seed in range(5)
    ]
    plain, p_reg = (answers.on_splits("GCN", "cross_entropy", mu, count=5) for mu in (0, 0.5))
    gain, _, _ = answers.paired_interval(*map(answers.test_scores, (plain, p_reg)))
    assert gain > 0.5
    by_class = (answers.class_accuracies(p_reg) - answers.class_accuracies(plain)).mean(0)
    assert by_class.argmax() == splits[0].y.bincount().argmax()
    assert by_class.mean() < gain - 1
    guessed = np.mean([(run["z"].argmax(1) == 0).sum().item() for run in plain])
    assert guessed < (splits[0].y == 0).sum()
    mlps = (answers.on_splits("MLP", "cross_entropy", mu, count=2) for mu in (0, 0.1))
    assert answers.paired_interval(*map(answers.test_scores, mlps))[0] > gain + 2


def test_a_95_percent_interval_covers_the_true_gain_that_often(answers):
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        luck = rng.normal(80, 3, 3)
        _, low, high = answers.paired_interval(luck, luck + rng.normal(1, 1, 3))
        covered.append(low < 1 < high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_the_experiment_has_the_lessons_methods_networks_and_splits(answers):
    assert (full_size.PHIS, full_size.BASELINES) == (answers.PHIS, answers.BASELINES)
    assert list(EXPERIMENT.settings["network"].type.choices) == list(answers.NETWORKS)
    cora = data.load_cora(3)
    for name, mask in full_size.random_split(cora.y, 3).items():
        assert mask.equal(cora[name])


def test_published_figures_stand_beside_the_default_runs_and_no_others():
    def figures(dataset, **given):
        return [
            grid.published(EXPERIMENT, s) for s in grid.combinations(EXPERIMENT, dataset, given)
        ]

    assert figures("CiteSeer") == [71.6, 74.8]
    assert figures("Cora", network=["GAT"]) == [83.2, 83.9]
    assert figures("CiteSeer", method=["kl_divergence"]) == [71.6, None]
    assert figures("CiteSeer", split=["random"]) == figures("Cora") == [None, None]
    for dataset in ("PubMed", "CS", "Physics", "Computers", "Photo"):
        assert figures(dataset, network=["GCN", "GAT", "MLP"]) == [None] * 6


def run_all(answers, dataset, loaded, **given):
    return [
        EXPERIMENT.run(Run(answers, loaded, settings, 0, torch.device("cpu")))
        for settings in grid.combinations(EXPERIMENT, dataset, given)
    ]


def test_every_network_runs_with_every_method_and_leaves_the_data_alone(answers):
    graph, methods = three_communities(), [*answers.PHIS, *answers.BASELINES]
    before = graph.to_dict()
    runs = run_all(answers, "CS", graph, network=list(answers.NETWORKS), method=methods, epochs=[2])
    assert len(runs) == 3 * (1 + 6)
    assert all(run["z"].isfinite().all() for run in runs)
    assert graph.to_dict().keys() == before.keys() and graph.x is before["x"]


def test_the_graph_level_trial_applies_each_phi(answers):
    molecules = {split: data.load_molecules(split, 40) for split in ("train", "val", "test")}
    runs = run_all(answers, "molecules", molecules, mu=[0, 0.5], method=answers.PHIS, steps=[8])
    assert len({run["test"] for run in runs}) == 4


@pytest.mark.parametrize(
    ("dataset", "given", "message"),
    [
        ("CS", {"split": ["standard"]}, "no standard split"),
        ("CS", {"method": ["label_smoothing"], "mu": [2]}, "from 0 to 1"),
        ("molecules", {"method": ["laplacian"], "mu": [1]}, "On molecules"),
    ],
)
def test_settings_that_cannot_work_are_refused(answers, dataset, given, message):
    with pytest.raises(UsageError, match=message):
        run_all(answers, dataset, three_communities(), **given)


def test_a_graph_too_small_to_split_is_refused():
    with pytest.raises(UsageError, match="none is left to test on"):
        full_size.random_split(torch.arange(100) % 2, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "network", "published"),
    [("CiteSeer", "GCN", 74.8), pytest.param("Cora", "GAT", 83.9, marks=pytest.mark.exhaustive)],
)
def test_p_reg_is_within_a_point_of_the_published_figure(
    root, tmp_path, dataset, network, published
):
    source = root.parent / "shared" / "data" / dataset
    if not source.is_dir():
        pytest.skip(f"needs the Planetoid files in ../shared/data/{dataset}")
    shutil.copytree(source, tmp_path / dataset)
    output = tmp_path / "runs.csv"
    options = ["--dataset", dataset, "--set", f"network={network}", "--data", tmp_path]
    result = CliRunner().invoke(reproduce, [LESSON, *map(str, options), "-o", str(output)])
    assert result.exit_code == 0, result.output
    rows = list(csv.DictReader(output.read_text().splitlines()))
    plain, p_reg = (
        [float(row["test"]) for row in rows if (row["mu"] == "0") == zero] for zero in (True, False)
    )
    assert len(p_reg) == 10
    assert np.mean(p_reg) >= max(published - 1, np.mean(plain))
