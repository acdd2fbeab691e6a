import json
import shutil

import pytest
from traitlets.config import Config

from gnngrader.core.course import Course
from gnngrader.grading.lesson import load_lesson
from gnngrader.grading.score import grade_files
from gnngrader.grading.settings import Settings
from gnngrader.sandbox import fork
from gnngrader.sandbox import run as execute
from gnngrader.sandbox.confinement.probe import works
from gnngrader.sandbox.limits import Limits
from support import RIGHT, solved, tiny_course


@pytest.fixture(scope="session")
def built_tiny_course(tmp_path_factory):
    return tiny_course(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def course(built_tiny_course, tmp_path):
    """A course of one's own, in a folder whose name has a space and an accent."""
    return shutil.copytree(built_tiny_course, tmp_path / "café course")


@pytest.fixture
def use_mechanism(monkeypatch):
    """use_mechanism("landlock") confines by that, or skips the test where it does not work."""

    def use(name):
        if name != "none" and not works(name):
            pytest.skip(f"this system offers no {name}")
        monkeypatch.setattr(execute, "mechanism", lambda: name)

    return use


@pytest.fixture
def new_zygote():
    """The next run starts from this test's environment, and the one after the test does not."""
    fork.stop()
    yield
    fork.stop()


@pytest.fixture
def threaded_module(tmp_path_factory, monkeypatch, new_zygote):
    folder = tmp_path_factory.mktemp("library")
    start = "threading.Thread(target=time.sleep, args=[999], daemon=True).start()"
    (folder / "threaded.py").write_text(f"import threading, time\n{start}")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")


@pytest.fixture(scope="module")
def grade(built_tiny_course):
    course = Course.open(built_tiny_course)
    lesson = load_lesson(course, "tiny")
    outputs = Config({"IgnorePattern": course.config.IgnorePattern})

    def run(files, seconds=60, total_seconds=None):
        files = files if "cells" not in files else {"tiny.ipynb": files}
        files = {k: v if isinstance(v, bytes) else json.dumps(v).encode() for k, v in files.items()}
        return grade_files(
            files, lesson, Settings(Limits(seconds, 200_000, total_seconds), outputs)
        )

    return run


@pytest.fixture
def work(built_tiny_course):
    return solved(built_tiny_course)


@pytest.fixture
def blank(built_tiny_course):
    return solved(built_tiny_course, **dict.fromkeys(RIGHT))
