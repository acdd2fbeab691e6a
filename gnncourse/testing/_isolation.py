"""Keeping a check and the notebook around it from disturbing each other."""

import random
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout

import numpy as np
import torch

from gnncourse.testing._calling import LastCall, last_call


@contextmanager
def isolated(seed: int) -> Iterator[LastCall]:
    """Give a check standard settings and seeded random numbers, then put the notebook's back."""
    record = LastCall()
    with ExitStack() as stack:
        stack.callback(last_call.reset, last_call.set(record))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.enter_context(torch.enable_grad())
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        # nbgrader gives a test cell 0 for anything on stderr, even a progress bar.
        stack.enter_context(redirect_stderr(record.printed))
        stack.enter_context(redirect_stdout(record.printed))
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        torch.set_default_dtype(torch.float32)
        # One thread adds floats in one order, so the verdict does not depend on the core count.
        torch.set_num_threads(1)
        yield record
