"""Where the first release kept the parts for checks. They are now in `gnncourse.testing`."""

from gnncourse.testing import (
    Diagnosis,
    call,
    expect_close,
    expect_edges,
    expect_from_scratch,
    expect_no_loop,
    expect_tensor,
    expect_tuple,
    is_close,
    load_weights,
    show,
    visible,
)

__all__ = [
    "Diagnosis",
    "call",
    "expect_close",
    "expect_edges",
    "expect_from_scratch",
    "expect_no_loop",
    "expect_tensor",
    "expect_tuple",
    "is_close",
    "load_weights",
    "show",
    "visible",
]
