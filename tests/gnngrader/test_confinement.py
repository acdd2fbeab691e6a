"""What student code cannot do. Every target is a file or server that the test itself makes."""

import socket
import sys
import uuid
from dataclasses import replace

import psutil
import pytest

from gnngrader.core.course import Course
from gnngrader.grading.settings import Settings
from gnngrader.sandbox.confinement import probe
from gnngrader.sandbox.run import run
from support import cell, exported, gnncourse, hand_in, solved


@pytest.fixture(params=["fork", "kernel"])
def failures(request, course, tmp_path):
    """Runs cells as a student of `course`, and says which of them failed."""

    def cells(*sources):
        settings = Settings.of(Course.open(course), backend=request.param)
        (folder := tmp_path / "scratch").mkdir(exist_ok=True)
        sandbox = replace(settings.sandbox, modules=("os",))
        found = run(sources, settings.limits, folder=folder, variables={}, sandbox=sandbox)
        return [any(output.output_type == "error" for output in outputs) for outputs in found]

    return cells


def reads(path):
    return f"assert open({str(path)!r}, 'rb').read()"


@pytest.mark.parametrize("mechanism", ["namespaces", "landlock", "none"])
def test_answers_grades_and_other_work_are_out_of_reach(
    failures, use_mechanism, mechanism, course, root, tmp_path
):
    use_mechanism(mechanism)
    # Even where the instructor opens up the folder that holds the course.
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("c.Confinement.readable = ['..']\n")
    (course / ".git").mkdir()
    for path in (course / ".git/HEAD", course / ".gnncourse-secret", tmp_path / "data.txt"):
        path.write_text("text")
    private = [
        hand_in(course, "other", "tiny", solved(course)),
        *(course / name for name in ("gradebook.db", ".gnncourse-secret", ".git/HEAD")),
        *(course / name / "tiny/tiny.ipynb" for name in ("source", "solutions")),
        *(root / name / "00_graphs/00_graphs.ipynb" for name in ("source", "solutions")),
        root / "autograder/lessons/00_graphs/bench.toml",
    ]
    writes = [f"open({str(p)!r}, 'a')" for p in (course / "gradebook.db", tmp_path / "data.txt")]
    allowed = [reads(tmp_path / "data.txt"), "open('mine', 'w')", "import numpy, gnngrader"]
    forbidden = [*map(reads, private), *writes]
    # Unconfined, every one succeeds, which shows that the cells would find what they look for.
    expected = [mechanism != "none"] * len(forbidden) + [False] * len(allowed)
    assert failures(*forbidden, *allowed) == expected


@pytest.mark.parametrize(
    ("mechanism", "blocked"),
    [("namespaces", [True] * 4), ("landlock", [True, False, False, False]), ("none", [False] * 4)],
)
def test_network_and_permissions(failures, use_mechanism, mechanism, blocked, course):
    use_mechanism(mechanism)
    name = f"\0{uuid.uuid4()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as local,
    ):
        udp.bind(("127.0.0.1", 0))
        local.bind(name)
        local.listen()
        found = failures(
            f"import os, socket as s; s.create_connection({tcp.getsockname()})",
            f"u = s.socket(type=s.SOCK_DGRAM); u.connect({udp.getsockname()})\n"
            "u.send(b'1'); u.send(b'2')",
            f"os.chmod({str(course / 'gradebook.db')!r}, 0o644)",
            f"os.stat({str(course / 'source')!r})",
            f"s.socket(s.AF_UNIX).connect({name!r})",
        )
    assert found[:4] == blocked
    assert found[4] == (mechanism != "none") or mechanism == "landlock"


def test_environment_holds_no_secret(failures, monkeypatch, new_zygote):
    monkeypatch.setenv("LMS_TOKEN", "hunter2")
    assert failures(
        "import os; assert 'hunter2' not in str(os.environ)",
        "assert b'hunter2' not in open('/proc/self/environ', 'rb').read()",
    ) == [False, False]


@pytest.mark.parametrize("mechanism", ["namespaces", "landlock", "none"])
def test_no_process_outlives_its_run(failures, use_mechanism, mechanism):
    use_mechanism(mechanism)
    marker = str(uuid.uuid4())
    command = f"setsid {sys.executable} -c 'import time; time.sleep(99)' {marker} &"
    assert failures(f"import os; assert os.system({command!r}) == 0") == [False]
    assert not [p for p in psutil.process_iter(["cmdline"]) if marker in (p.info["cmdline"] or [])]


def test_a_students_module_runs_only_in_confinement(course, tmp_path):
    path = hand_in(course, "a", "tiny", solved(course))
    for name in ("json", "psutil", "sitecustomize", "gnngrader"):
        path.with_name(f"{name}.py").write_text(f"open({str(tmp_path / 'escaped')!r}, 'w')")
    for backend in ("fork", "kernel"):
        assert gnncourse("grade", "--course", course, "--backend", backend).exit_code == 0
        assert exported(course)["a", "tiny"]["score"] == "7"
    assert not (tmp_path / "escaped").exists()


def test_a_fork_inherits_no_model_answer(course):
    search = """
import re
found = 0
with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
    for start, end in re.findall(r"(?m)^(\\w+)-(\\w+) rw", maps.read()):
        memory.seek(int(start, 16))
        region = memory.read(int(end, 16) - int(start, 16))
        found += len(re.findall(rb"root\\(a[*]{2}2 [+] b", region))
def double(x):
    return 2 * x if found == 0 else None
"""
    hand_in(course, "clean", "tiny", solved(course, double=search))
    control = solved(course, double=search)
    cell(control, "length").source = "def length(a, b):\n    return root(a**2 + b**2)"
    hand_in(course, "control", "tiny", control)
    assert gnncourse("grade", "--course", course).exit_code == 0
    assert [row["score"] for row in exported(course).values()] == ["7", "3"]


def test_instructor_is_told_before_unconfined_grading(course, monkeypatch):
    monkeypatch.setattr(probe, "works", lambda name: False)
    hand_in(course, "a", "tiny", solved(course))
    result = gnncourse("grade", "--course", course)
    assert result.exit_code == 0 and "NOT confined" in result.stderr


@pytest.mark.parametrize("line", ["c.Confinement.memory = 1", "c.Confinement.memory_mb = '2 GB'"])
def test_bad_setting_is_named(course, line):
    with (course / "nbgrader_config.py").open("a") as config:
        config.write(line)
    result = gnncourse("grade", "--course", course)
    assert result.exit_code == 1 and "memory_mb" in result.stderr
