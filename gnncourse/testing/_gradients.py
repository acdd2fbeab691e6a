"""Whether autograd can find its way back through an answer."""

from collections.abc import Mapping

import torch
from torch import Tensor

from gnncourse.testing._diagnosis import Diagnosis

DETACHED = (
    "Stay within torch's operations: `.item()`, `.tolist()`, `.numpy()`, `.detach()`, `.data` and "
    "`torch.tensor(...)` all cut a value off from autograd."
)


def expect_gradients(result: Tensor, leaves: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Insist that a gradient reaches each named input or parameter. Returns those of the sum.

    >>> x = torch.ones(2, requires_grad=True)
    >>> expect_gradients(3 * x, {"x": x})
    {'x': tensor([3., 3.])}
    >>> expect_gradients(3 * x.detach(), {"x": x})
    Traceback (most recent call last):
    Diagnosis: no gradient flows from the result back to `x`.
    """
    gradients = {}
    for name, leaf in leaves.items():
        if (gradient := _gradient(result, leaf)) is None:
            raise Diagnosis(
                f"no gradient flows from the result back to `{name}`.",
                f"Is it used? {DETACHED}",
                mistake="no-gradient",
            )
        gradients[name] = gradient
    return gradients


def _gradient(result: Tensor, leaf: Tensor) -> Tensor | None:
    if not (result.requires_grad and leaf.requires_grad):
        return None
    try:
        return torch.autograd.grad(result.sum(), leaf, retain_graph=True, allow_unused=True)[0]
    except RuntimeError as error:
        if "inplace" not in str(error):
            raise
        raise Diagnosis(
            "its values are computed, but `backward` fails.",
            "It overwrites a tensor that autograd had saved. Replace `h += ...`, a method whose "
            "name ends in `_`, or any assignment into a tensor, with an operation that makes a "
            "new tensor.",
            mistake="overwrites-saved-tensor",
        ) from None
