"""Each part of the toolkit has an example, which does what it says."""

import doctest

import pytest
import torch
from torch_geometric.data import Data

import gnncourse
import gnncourse._checks
import gnncourse.testing
import gnngrader.checks
import gnngrader.testing
from gnncourse.testing._registry import Declared, declaring

PARTS = {
    name: getattr(package, name)
    for package in (gnncourse.testing, gnngrader.testing)
    for name in package.__all__
    if name != "Mistakes"
}


class _WithoutTheModule(doctest.OutputChecker):
    def check_output(self, want, got, flags):
        return super().check_output(want, got.replace("gnncourse.testing._diagnosis.", ""), flags)


@pytest.mark.parametrize("name", PARTS)
def test_example(name):
    names = {"torch": torch, "nn": torch.nn, "Data": Data, "draw": gnngrader.testing.Draw(0)}
    text = PARTS[name].__doc__
    example = doctest.DocTestParser().get_doctest(text, names | PARTS, name, None, None)
    token = declaring.set(Declared())
    result = doctest.DocTestRunner(_WithoutTheModule()).run(example)
    declaring.reset(token)
    assert result.attempted and not result.failed


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (gnncourse._checks, "call load_weights expect_tensor expect_tuple expect_close Diagnosis"),
        (gnncourse._checks, "expect_edges expect_from_scratch expect_no_loop visible"),
        (gnngrader.checks, "expect_equivariant expect_invariant expect_local Draw threshold"),
        (gnngrader.checks, "expect_batch_independent expect_same_gradients expect_trainable"),
    ],
)
def test_released_parts_keep_their_import_paths(module, names):
    assert all(getattr(module, name) is PARTS[name] for name in names.split())
