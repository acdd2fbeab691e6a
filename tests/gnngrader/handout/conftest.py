import shutil

import pytest
from nbformat import v4

from gnngrader.authoring.build import write_release
from gnngrader.core.course import Course
from support import succeeds, tiny_master, write_master


@pytest.fixture(scope="session")
def bundled_course(built_tiny_course, tmp_path_factory):
    """The tiny course, with an import of the helper that never runs, and with its bundle."""
    course = shutil.copytree(built_tiny_course, tmp_path_factory.mktemp("bundled") / "course")
    master = tiny_master()
    master.cells.append(v4.new_code_cell("if False:\n    import gnncourse"))
    write_master(course, master)
    write_release(Course.open(course), "tiny")
    succeeds(course, "bundle")
    return course


@pytest.fixture
def course(bundled_course, tmp_path):
    return shutil.copytree(bundled_course, tmp_path / "café course")
