"""Finding out how well this machine can confine, by trying."""

import os
import subprocess
import sys
import tempfile
from functools import cache

from gnngrader.sandbox.confinement.plan import Plan, clean_environment

_NOT_CONFINED = (
    "Student code is NOT confined, as this system offers neither Linux namespaces nor Landlock. "
    "It runs as you: it can read the answers, change the gradebook and use the network."
)
# What Landlock leaves open, by the version of it that closes the gap.
_OPEN_BEFORE = {3: "empty any of them, the gradebook included", 6: "send signals", 4: "use TCP"}


@cache
def works(name: str) -> bool:
    if sys.platform != "linux":
        return False
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-P", "-m", __name__, name, scratch]
        trial = subprocess.run(command, env=clean_environment(), capture_output=True)
    return trial.stdout.strip() == b"confined"


def mechanism() -> str:
    """The best that works here: "namespaces", "landlock" or "none"."""
    return next(filter(works, ("namespaces", "landlock")), "none")


def gaps() -> str:
    """What an instructor must know before grading here, if anything."""
    if mechanism() != "landlock":
        return "" if mechanism() == "namespaces" else _NOT_CONFINED
    from py_landlock import get_abi_version

    older = [gap for version, gap in _OPEN_BEFORE.items() if get_abi_version() < version]
    return (
        "Student code is only partly confined, as this system gives users no namespaces. It cannot "
        "read your files, but it can "
        + ", ".join(["see their names", "change their permissions", *older])
        + ", and use UDP and local sockets."
    )


if __name__ == "__main__":
    from gnngrader.sandbox.confinement.keeper import enter

    _, kind, folder = sys.argv
    enter(Plan(kind, folder, folder, [], [], [], 1 << 32, 1 << 20, 64), lifeline=os.pipe()[0])
    print("confined")
