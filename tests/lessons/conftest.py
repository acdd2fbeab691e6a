from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

from gnncourse.testing._isolation import isolated


@pytest.fixture(scope="module")
def answers(request, model_answers):
    """The model answers of the lesson that the test file is named after."""
    return SimpleNamespace(**model_answers(request.path.stem.removeprefix("test_")))


@pytest.fixture(autouse=True)
def seeded():
    with isolated(0):
        yield
    plt.close("all")
