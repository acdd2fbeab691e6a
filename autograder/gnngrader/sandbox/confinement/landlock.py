"""Confinement by Landlock, for systems that give users no namespaces, such as Docker."""

import sys
from collections.abc import Iterator
from pathlib import Path

from py_landlock import AccessFs, Landlock

from gnngrader.sandbox.confinement.plan import DEVICES, Plan

_READ_FILE = AccessFs.READ_FILE | AccessFs.EXECUTE
_MAKE_DEVICE = AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK
_FACTS = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat")


def restrict(plan: Plan) -> None:
    ruleset = Landlock(strict=False)
    rules = {path.resolve(): shown for path, shown in plan.visibility().items()}
    hidden = [path for path, shown in rules.items() if not shown]
    for top in [*(path for path, shown in rules.items() if shown), *map(Path, _FACTS)]:
        for path in _around(top, hidden):
            listing = AccessFs.READ_DIR if path.is_dir() else AccessFs(0)
            ruleset.add_path_rule(path, access=_READ_FILE | listing)
    # Importing lists a folder, and Landlock cannot allow that without the folders below it.
    listed = filter(Path.is_dir, [*map(Path, sys.path), *(path for path in rules if rules[path])])
    ruleset.add_path_rule(*listed, access=AccessFs.READ_DIR)
    ruleset.add_path_rule(*DEVICES, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    ruleset.add_path_rule(plan.folder, plan.home, access=~_MAKE_DEVICE)
    ruleset.apply()


def _around(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """All of `path` but the hidden parts. Landlock has no rule that takes access away."""
    if not any(secret.is_relative_to(path) for secret in hidden):
        yield from [path] if path.exists() else []
    elif path not in hidden:
        for child in path.iterdir():
            if not child.is_symlink():
                yield from _around(child, hidden)
