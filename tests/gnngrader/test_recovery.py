"""Nothing is lost when a grader or a worker is killed, or when two graders run at once."""

import random
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import psutil
import pytest

from gnngrader.grading import workers
from support import RIGHT, exported, gnncourse, hand_in, mark, solved

COMMAND = [sys.executable, "-c", "from gnngrader.cli import main; main()"]
WRONG = {None: 7, "root": 6, "length": 5, "double": 3}


@pytest.fixture
def scores(course):
    """Hands in 16 notebooks that each take a moment, and gives the scores that they deserve."""
    expected = {}
    for number, (blank, score) in enumerate([*WRONG.items()] * 4):
        answers = {"double": f"import time; time.sleep(0.2)\n{RIGHT['double']}", blank: None}
        answers.pop(None, None)
        hand_in(course, f"s{number}", "tiny", solved(course, why="Because.", **answers))
        expected[f"s{number}"] = score
    return expected


@pytest.fixture
def start():
    with ExitStack() as stack:

        def process(*command):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            started = stack.enter_context(subprocess.Popen(list(map(str, command)), **pipes))
            stack.callback(started.kill)
            return started

        yield process


def wait_until(condition, running=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert running is None or running.poll() is None, running.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished(course):
    return len(list(course.glob("autograded/*/tiny/tiny.ipynb")))


def found_scores(course):
    return {s: float(row["score"]) for (s, _), row in exported(course).items() if row["score"]}


def is_whole(course):
    with closing(sqlite3.connect(course / "gradebook.db")) as database:
        return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_grader_killed_again_and_again_keeps_its_work_and_the_marks(course, scores, start):
    rng, kept = random.Random(0), {}
    for goal in (2, 6, 10):
        grader = start(*COMMAND, "grade", "--course", course, "--jobs", 2)
        wait_until(lambda: finished(course) >= goal, grader)  # noqa: B023
        time.sleep(rng.choice([0, 0.005, 0.05]))
        family = psutil.Process(grader.pid).children(recursive=True)
        grader.kill()
        wait_until(lambda: all(map(is_gone, family)))  # noqa: B023
        assert is_whole(course)
        before, kept = kept, found_scores(course)
        assert before.items() <= kept.items() <= scores.items() and len(kept) >= goal - 1
        if not before:
            marked = next(iter(kept))
            mark(course, marked, 2)
            kept[marked] = scores[marked] = scores[marked] + 2
    # A kill just after a commit leaves a score without its notebook, which is then made again.
    assert (
        f"Graded {len(scores) - finished(course)};" in gnncourse("grade", "--course", course).output
    )
    assert found_scores(course) == scores


def test_two_graders_at_once_grade_each_submission_once(course, scores, start):
    graders = [start(*COMMAND, "grade", "--course", course) for _ in range(2)]
    said = [grader.communicate()[0] for grader in graders]
    assert [grader.returncode for grader in graders] == [0, 0], said
    assert sorted(text.partition("Graded ")[2].partition(";")[0] for text in said) == ["0", "16"]
    assert is_whole(course) and found_scores(course) == scores


@pytest.mark.slow
def test_dask_cluster_loses_a_worker_midway(course, scores, start, tmp_path):
    from distributed import Client

    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", file]
    start(*dask, "scheduler", *local, "--port", 0, "--dashboard-address", "127.0.0.1:0")
    options = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
    started = [start(*dask, "worker", *local, *options) for _ in range(2)]
    with Client(scheduler_file=str(file), timeout=240) as client:
        client.wait_for_workers(2, timeout=240)
        grader = start(
            *COMMAND, "grade", "--course", course, "--scheduler", client.scheduler.address
        )
        wait_until(lambda: finished(course) >= 4 and all(client.processing().values()), grader)
        started[0].kill()
        assert finished(course) < len(scores)
        said = grader.communicate()[0]
    assert grader.returncode == 0, said
    assert found_scores(course) == scores


def test_address_that_is_none_gets_one_line(course):
    hand_in(course, "a", "tiny", solved(course))
    result = gnncourse("grade", "--course", course, "--scheduler", "nonsense://here")
    assert result.exit_code == 1 and result.stderr.count("\n") == 1
    assert "no Dask scheduler at nonsense://here" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["killed", "stuck"])
def test_workers_lost_while_importing_are_reported(course, start, tmp_path, monkeypatch, fate):
    from distributed import Client

    (tmp_path / "gnngrader").mkdir()
    began = tmp_path / "began"
    blocks = f"import time\nopen({str(began)!r}, 'w')\ntime.sleep(999)"
    (tmp_path / "gnngrader/__init__.py").write_text(blocks)
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", file]
    start(*dask, "scheduler", *local, "--port", 0, "--dashboard-address", "127.0.0.1:0")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path))
        worker = start(*dask, "worker", *local, "--no-nanny", "--local-directory", tmp_path)
    with Client(scheduler_file=str(file), timeout=240) as client:
        client.wait_for_workers(1, timeout=240)
        address = client.scheduler.address
    hand_in(course, "a", "tiny", solved(course))
    monkeypatch.setattr(workers, "_SECONDS_OF_SILENCE", 10)
    monkeypatch.setattr(workers, "_SECONDS_TO_CONNECT", 5)
    if fate == "killed":
        threading.Thread(target=lambda: (wait_until(began.exists), worker.kill())).start()
    result = gnncourse("grade", "--course", course, "--scheduler", address)
    assert result.exit_code == 1 and began.exists()
    assert "was lost. Its submissions" in result.stderr and "Every worker" in result.stderr
