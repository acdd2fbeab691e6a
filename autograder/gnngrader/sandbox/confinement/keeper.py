"""Entering confinement, under a keeper that ends every process when the grader lets go."""

import os
import resource
import select
import signal
from pathlib import Path
from typing import NoReturn

import psutil

from gnngrader.sandbox.confinement import landlock, libc, namespaces
from gnngrader.sandbox.confinement.plan import Plan
from gnngrader.sandbox.watchdog import kill_descendants


def enter(plan: Plan, lifeline: int) -> None:
    """Returns in a new, confined process. The caller stays behind as its keeper.

    The grader holds the other end of `lifeline`, which so closes even if the grader is killed.
    """
    libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)
    if plan.mechanism == "namespaces":
        namespaces.unshare()
    alive, held_by_child = os.pipe()
    if child := os.fork():
        os.close(held_by_child)
        _keep(child, lifeline, alive)
    libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), lifeline)
    if plan.mechanism == "namespaces":
        namespaces.furnish(plan)
        # Outside a user namespace this would count the instructor's other programs too.
        _limit(resource.RLIMIT_NPROC, plan.threads)
    os.chdir(Path(plan.folder, plan.start))
    libc.drop_privileges()
    # Process 1 is immune to most signals, so the cells run in a child of it.
    if worker := os.fork():
        _wait_for(worker)
    os.close(held_by_child)
    os.setsid()
    if plan.mechanism == "landlock":
        landlock.restrict(plan)
    _limit(resource.RLIMIT_DATA, plan.memory_bytes)
    _limit(resource.RLIMIT_FSIZE, plan.file_bytes)
    _limit(resource.RLIMIT_CORE, 0)


def _limit(kind: int, most: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    most = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
    resource.setrlimit(kind, (most, most))


def _keep(child: int, lifeline: int, alive: int) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        select.select([lifeline, alive], [], [])
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        # With namespaces there is none, and this raises. Without, orphans have come to us.
        os.waitpid(-1, os.WNOHANG)
        kill_descendants(psutil.Process())
        while True:
            os.wait()
    finally:
        os._exit(0)


def _wait_for(worker: int) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        while os.wait()[0] != worker:
            pass
    finally:
        os._exit(0)
