from pathlib import Path

import matplotlib
import pytest

from gnngrader.authoring.in_process import define_answers
from gnngrader.core.cells import read_master

matplotlib.use("Agg")
ROOT = Path(__file__).parents[1]
LESSONS = sorted(path.parent.name for path in ROOT.glob("source/*/*.ipynb"))


def pytest_generate_tests(metafunc):
    """A test that takes `lesson` runs once for each lesson."""
    if "lesson" in metafunc.fixturenames:
        metafunc.parametrize("lesson", LESSONS)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def notebook():
    """notebook("release", "00_graphs") reads that copy of the lesson."""
    return lambda folder, lesson: read_master(ROOT / folder / lesson / f"{lesson}.ipynb")


@pytest.fixture(scope="session")
def model_answers(notebook):
    """model_answers("00_graphs") is a dict of that master's functions and classes."""
    return lambda lesson: define_answers(notebook("source", lesson))
