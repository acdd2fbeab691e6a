"""Plain advice for the errors that newcomers to torch meet most."""

import re

from gnncourse.testing._diagnosis import Mistake

_ADVICE = {
    r"Boolean value of Tensor with (more than one|no) value": Mistake(
        "tensor-as-truth-value",
        "Python's `if`, `and`, `or`, `max` and `min` need one truth value, not a tensor of them. "
        "Entry by entry, use a mask, `torch.where`, `&`, `|` or `clamp`.",
    ),
    r"mean\(\): could not infer output dtype": Mistake(
        "mean-of-integers",
        "`mean` takes only floats. Convert booleans or integers with `.float()` first.",
    ),
    r"must match the size of tensor|doesn't match the broadcast shape": Mistake(
        "no-broadcast",
        "Two shapes do not broadcast. Print them and line them up from the right. If a dimension "
        "is missing, `unsqueeze` adds one. If one is too short, size it by the given count, not "
        "by the largest index.",
    ),
    r"shapes cannot be multiplied|^size mismatch, got": Mistake(
        "matmul-shapes",
        "In `a @ b`, the last size of `a` must equal the first of `b`. Print both shapes.",
    ),
    r"same (scalar type|dtype)|expected scalar type|self\.dtype to be equal|dtypes match": Mistake(
        "mixed-dtypes",
        "Two tensors have different dtypes. A new tensor is float32 unless you give it a "
        "`dtype=`, and `.to(other.dtype)` converts one.",
    ),
    r"Index tensor must have the same number of dimensions": Mistake(
        "index-dimensions",
        "The `scatter` and `gather` operations want an index for every entry, not for every row. "
        "Expand the index to the shape of the values.",
    ),
    r"tensors used as indices must be|Expected dtype int(32|64).* for index": Mistake(
        "index-dtype", "An index tensor must have dtype `torch.long`."
    ),
    r"(max|min)\(\): Expected reduction dim.*numel\(\) == 0": Mistake(
        "maximum-of-empty",
        "An empty tensor has no maximum or minimum. Take sizes from the arguments, and allow "
        "for a graph with no edges.",
    ),
    r"cannot reshape tensor of 0 elements": Mistake(
        "reshape-of-empty",
        "This tensor is empty, as on a graph with no edges, so `view` and `reshape` cannot work "
        "out a size of -1. Write every size out, or use `flatten` or `unflatten`.",
    ),
    r"torch\.return_types\.(max|min)": Mistake(
        "values-and-indices",
        "With a `dim`, `max` and `min` return the values and their positions. Take `.values`.",
    ),
    r"name '\w+' is not defined": Mistake(
        "undefined-name",
        "Is it misspelt, not imported, or defined in a cell that has not run? A grader skips "
        "the demonstrations, so an answer cannot use their variables.",
    ),
}


def advice_for(message: str) -> Mistake | None:
    return next((text for pattern, text in _ADVICE.items() if re.search(pattern, message)), None)
