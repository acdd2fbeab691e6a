"""The Colab cell, in a Python that has nothing but stand-ins for Colab's packages and for pip."""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import nbformat
import pytest

from gnngrader.authoring.build import write_release
from gnngrader.core.cells import read_master
from gnngrader.core.course import Course
from gnngrader.handout.wheel import LIBRARIES
from support import exported, gnncourse, hand_in, nbgrader, solved, succeeds, zipped

BUNDLE = "gnncourse-bundle.zip"
GITHUB = "https://github.com/OWNER/REPOSITORY"
PIP = """
import json, pathlib, sys, zipfile
site = pathlib.Path(__file__).parent
print(json.dumps(sys.argv[2:]), file=open(site / "asked", "a"))
if sys.argv[-1].endswith(".whl"):
    zipfile.ZipFile(sys.argv[-1]).extractall(site)
"""
FOUND = "import importlib.util; print(importlib.util.find_spec('gnncourse').origin)"


def release(course, *settings):
    with (course / "nbgrader_config.py").open("a") as config:
        print(*(f"c.Colab.{setting}" for setting in settings), sep="\n", file=config)
    write_release(Course.open(course), "tiny")
    return read_master(course / "release/tiny/tiny.ipynb")


class Runtime:
    def __init__(self, folder):
        self.site, self.content = folder / "site", folder / "content"
        (self.site / "google/colab").mkdir(parents=True)
        self.content.mkdir()
        for name in set(LIBRARIES) - {"torch_geometric", "pygraphviz"}:
            (self.site / f"{name}.py").write_text("raise SystemExit('a slow import')")
        (self.site / "pip.py").write_text(PIP)

    def run(self, *sources):
        environment = {"PYTHONPATH": str(self.site), "TMPDIR": str(self.site.parent)}
        command = [sys.executable, "-S", "-c", "\n".join(sources)]
        printed = subprocess.check_output(command, cwd=self.content, env=environment, text=True)
        return printed.splitlines()

    def asked_of_pip(self):
        log = self.site / "asked"
        return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []


@pytest.fixture
def colab(tmp_path):
    return Runtime(tmp_path)


@pytest.fixture
def installer(bundled_course):
    return read_master(bundled_course / "release/tiny/tiny.ipynb").cells[0].source


@pytest.fixture
def address(course):
    """Where a web server offers the course's folder."""
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=course)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_stock_nbgrader_adds_the_same_cells(course):
    ours = release(course, f"notebooks = '{GITHUB}/tree/main/week 1/'")
    nbgrader(course, "generate_assignment", "tiny", "--force")
    assert read_master(course / "release/tiny/tiny.ipynb") == ours
    install, link, title = ours.cells[:3]
    assert f"install_helper('{GITHUB}/raw/main/week 1/{BUNDLE}')" in install.source
    assert "google.com/github/OWNER/REPOSITORY/blob/main/week%201/tiny/tiny.ipynb)" in link.source
    assert title.source == "# Tiny"


def test_no_address_is_invented_and_a_lesson_without_the_helper_is_left_alone(
    course, built_tiny_course
):
    assert "http" not in nbformat.writes(release(course))
    assert read_master(built_tiny_course / "release/tiny/tiny.ipynb").cells[0].source == "# Tiny"


@pytest.mark.parametrize("setting", ["notebooks = 'a/b'", "bundle = 'b.zip'", "bundel = '/b.zip'"])
def test_wrong_setting_is_named(course, setting):
    with (course / "nbgrader_config.py").open("a") as config:
        config.write(f"c.Colab.{setting}\n")
    result = gnncourse("bundle", "--course", course)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and f"c.Colab.{setting.split()[0]}" in line


def test_work_grades_alike_with_the_cell_without_it_and_with_an_older_one(course):
    hand_in(course, "older", "tiny", solved(course))
    release(course, f"notebooks = '{GITHUB}/tree/main'")
    hand_in(course, "with", "tiny", work := solved(course))
    del work.cells[:2]
    hand_in(course, "without", "tiny", work)
    succeeds(course, "grade", "--jobs", 1)
    rows = exported(course).values()
    assert [(row["score"], row["status"], row["notes"]) for row in rows] == [
        ("7", "graded", "")
    ] * 3


def test_cell_does_nothing_where_the_helper_is_present(colab, installer, course):
    shutil.copy(course / BUNDLE, colab.content)
    for name in ("gnncourse", "torch_geometric"):
        (colab.site / f"{name}.py").write_text("raise SystemExit('a slow import')")
    names = "print([name for name in dir() if name[0] != '_'])"
    assert colab.run(installer, names) == ["['GNNCOURSE_LESSON', 'install_helper']"]
    assert not colab.asked_of_pip()


def test_newest_upload_is_installed_with_only_what_is_absent(colab, installer, course):
    (old := colab.content / BUNDLE).write_bytes(zipped({"old/gnncourse_helper-0.whl": ""}))
    os.utime(old, (0, 0))
    shutil.copy(course / BUNDLE, colab.content / "gnncourse-bundle (1).zip")
    (colab.content / "half-uploaded.zip").write_bytes(b"PK")
    (colab.content / "gnncourse").mkdir()
    said, origin = colab.run("import gnncourse", installer, FOUND)
    assert "is installed" in said and origin.startswith(str(colab.site))
    absent, (flag, wheel) = colab.asked_of_pip()
    assert [text.split()[0] for text in absent] == ["pygraphviz", "torch_geometric"]
    assert flag == "--no-deps" and wheel.startswith(str(colab.site.parent))


def test_helper_comes_from_the_set_address(colab, course, address):
    installer = release(course, f"bundle = '{address}/{BUNDLE}'").cells[0].source
    assert colab.run(installer, FOUND)[1].startswith(str(colab.site))


@pytest.mark.parametrize("page", ["gone.zip", "nbgrader_config.py"])
def test_dead_address_is_named_and_an_upload_still_works(colab, course, address, page):
    installer = release(course, f"bundle = '{address}/{page}'").cells[0].source
    (line,) = colab.run(installer)
    assert page in line and f"Upload {BUNDLE}" in line and not colab.asked_of_pip()
    shutil.copy(course / BUNDLE, colab.content)
    assert "is installed" in colab.run(installer)[0]


def test_nothing_is_installed_away_from_colab(colab, installer, course):
    shutil.copy(course / BUNDLE, colab.content)
    shutil.rmtree(colab.site / "google")
    (line,) = colab.run(installer)
    assert "README.md" in line and not colab.asked_of_pip()


def test_failure_of_pip_is_shown(colab, installer, course):
    shutil.copy(course / BUNDLE, colab.content)
    (colab.site / "pip.py").write_text("raise SystemExit('no network')")
    assert colab.run(installer)[:2] == ["The helper was not installed. pip says:", "no network"]
