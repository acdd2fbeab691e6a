"""Where the first release kept the parts for checks. They are now in `gnngrader.testing`."""

from gnngrader.testing import (
    Draw,
    dense,
    expect_batch_independent,
    expect_equivariant,
    expect_invariant,
    expect_local,
    expect_same_gradients,
    expect_trainable,
    hidden,
    threshold,
)

__all__ = [
    "Draw",
    "dense",
    "expect_batch_independent",
    "expect_equivariant",
    "expect_invariant",
    "expect_local",
    "expect_same_gradients",
    "expect_trainable",
    "hidden",
    "threshold",
]
