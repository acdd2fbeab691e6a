"""The package as it is installed away from the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest


@pytest.mark.slow
def test_wheel_alone_makes_a_course_and_runs_the_demo(root, tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, root]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")

    def python(code, *arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8")

    where = "import gnngrader.core.course as c; print(c.__file__, c.Course.packaged().root)"
    assert python(where).count(str(tmp_path / "site")) == 2
    command = "from gnngrader.cli import main; main()"
    python(command, "init", "course")
    python(command, "lab", "--copy-only")
    lessons = sorted(path.name for path in (root / "source").iterdir())
    assert sorted(path.name for path in (tmp_path / "course" / "release").iterdir()) == lessons
    assert sorted(path.name for path in (tmp_path / "work").iterdir()) == [*lessons, "start.ipynb"]
    assert "0 of 12" in python(command, "check", "work/02_sparse_gcn/02_sparse_gcn.ipynb")
    python(command, "new", "mine", "--course", "course")
    assert "No answer was misjudged" in python(command, "bench", "mine", "--course", "course")
    assert "all-right" in python(command, "demo")
