"""`run` on both back ends: the same outputs, and the same limits."""

import os
import subprocess
import sys
import time

import pytest

from gnngrader.sandbox.fork import CannotFork
from gnngrader.sandbox.limits import Limits
from gnngrader.sandbox.run import Sandbox, run

SMALL = Limits(seconds=30, output_characters=200_000, memory_mb=1500, file_mb=5, disk_mb=20)


@pytest.fixture(params=["fork", "kernel"])
def execute(request, tmp_path):
    def cells(*sources, limits=SMALL, modules=()):
        sandbox = Sandbox(request.param, modules)
        return run(sources, limits, folder=tmp_path, variables={}, sandbox=sandbox)

    return cells


def summary(outputs):
    return [o.get("ename") or o.get("text") or o.data["text/plain"] for o in outputs]


def test_ipython_syntax_and_rich_output(execute, tmp_path):
    (tmp_path / "beside.py").write_text("VALUE = 7")
    expected = {
        "print('a'); print('é')": ["a\né\n"],
        "1 + 1": ["2"],
        "_ * 2;": [],
        "name = 'x'\n!echo $name": ["x\n"],
        "%%capture\nprint('unseen')": [],
        "%xdel name\nname": ["NameError"],
        "import asyncio\nawait asyncio.sleep(0, 5)": ["5"],
        "import beside; beside.VALUE": ["7"],
        "h = display(1, display_id=True); h.update(2)": ["2"],
        "from IPython.display import clear_output\nprint(1); clear_output(); print(2)": ["2\n"],
        "def f(): return 3\nimport inspect; inspect.getsource(f)": ["'def f(): return 3\\n'"],
        "def f(:": ["SyntaxError"],
        "exit()": [],
        "from multiprocessing import Pool\nwith Pool(2) as p: r = p.map(abs, [-1])\nr": ["[1]"],
    }
    assert dict(zip(expected, map(summary, execute(*expected)), strict=True)) == expected


def test_plots_and_html(execute):
    plot = "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);"
    page = "from IPython.display import HTML\nHTML('<b>x</b>')"
    first, second, third = execute(plot, "plt.bar([1], [2]);", page, modules=("matplotlib.pyplot",))
    assert first[-1].data["image/png"].startswith("iVBOR") and "image/png" in second[-1].data
    assert third[0].data["text/html"] == "<b>x</b>"


def test_unseeded_code_gives_one_result(execute):
    cell = "import random, numpy; random.random(), numpy.random.rand(), hash('a')"
    assert execute(cell, modules=("numpy",))[0][0].data == {
        "text/plain": f"(0.8444218515250481, 0.5488135039273248, {4644417185603328019})"
    }


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("while True: print('again')", "OutputLimit", "200,000 characters"),
        ("bytearray(10**10)", "MemoryLimit", "1,500 MB"),
        ("held = []\nwhile True: held.append(bytes(10**7))", "MemoryLimit", "1,500 MB"),
        ("f = open('big', 'wb')\nwhile True: f.write(bytes(10**6))", "FileLimit", "5 MB"),
        (
            "for i in range(30): open(str(i), 'wb').write(bytes(10**6))\n!sleep 9",
            "DiskLimit",
            "20 MB",
        ),
        ("import os; os.system('sleep 20 & ' * 80 + 'wait')", "ProcessLimit", "limit of 64"),
        ("import os; os.kill(os.getpid(), 9)", "KernelDied", "died"),
        ("import ctypes; ctypes.string_at(0)", "KernelDied", "died"),
    ],
)
def test_cell_past_a_limit_fails_alone(execute, source, name, message):
    _, broken, after = execute("x = 5", source, "len(bytes(10**8)) + x")
    assert broken[0].ename == name and message in broken[0].evalue
    assert summary(after) == ["100000005"]


def test_endless_cell_keeps_what_it_defined_unless_it_resists(execute):
    stubborn = "while True:\n    try: time.sleep(1)\n    except BaseException: pass"
    found = execute("import time\nx = 1\ntime.sleep(999)", stubborn, "x", limits=Limits(seconds=1))
    assert [outputs[0].get("ename") for outputs in found] == ["TimeLimit", "TimeLimit", None]


def test_time_spent_queueing_for_a_core_is_not_charged(tmp_path, monkeypatch):
    # Stands in for a machine so busy that the cell queues for nine tenths of the time.
    queueing = "gnngrader.sandbox.watchdog._seconds_queueing"
    monkeypatch.setattr(queueing, lambda pid: 0.3 * time.monotonic())
    cells = ["import time; time.sleep(3)"]
    assert run(cells, Limits(seconds=2), folder=tmp_path, variables={}, sandbox=Sandbox()) == [[]]


def test_module_that_starts_a_thread_is_not_forked(tmp_path, threaded_module):
    with pytest.raises(CannotFork, match="starts a thread"):
        run(["1"], SMALL, folder=tmp_path, variables={}, sandbox=Sandbox("fork", ("threaded",)))


def test_module_that_aborts_in_a_fork_is_not_forked(tmp_path, monkeypatch, new_zygote):
    (tmp_path / "fragile.py").write_text("import os\nos.register_at_fork(after_in_child=os.abort)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with pytest.raises(CannotFork, match="died at once"):
        run(["1"], SMALL, folder=tmp_path, variables={}, sandbox=Sandbox("fork", ("fragile",)))


def test_queueing_is_counted_for_a_thread_too(tmp_path):
    # Twelve processes on one core: the thread's 0.5 s of work takes about 6 s.
    core = {min(os.sched_getaffinity(0))}
    spin = f"import os; os.sched_setaffinity(0, {core})\nwhile True: pass"
    work = f"""import os, threading, time
def work():
    os.sched_setaffinity(0, {core})
    while time.thread_time() < 0.5: pass
thread = threading.Thread(target=work); thread.start(); thread.join()"""
    rivals = [
        subprocess.Popen([sys.executable, "-c", spin], start_new_session=True) for _ in range(11)
    ]
    try:
        found = run([work], Limits(seconds=2), folder=tmp_path, variables={}, sandbox=Sandbox())
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    assert found == [[]]
