"""What one confined process may see and use."""

import os
import site
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /nix/store /sys/devices/system/cpu /var/cache/fontconfig
    /etc/alternatives /etc/fonts /etc/group /etc/hosts /etc/ld.so.cache /etc/localtime
    /etc/mime.types /etc/nsswitch.conf /etc/os-release /etc/passwd
""".split()  # noqa: SIM905
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# Not the whole prefix, since `python -m venv .` makes a course folder one.
_IN_PREFIX = ("bin", "etc", "include", "lib", "lib64", "share", "pyvenv.cfg")
_INHERITED = (
    "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT",
)  # fmt: skip


@dataclass(frozen=True)
class Plan:
    """Plain data, so that it travels as JSON to the process that applies it."""

    mechanism: str
    # The folder of the work and a private one, which are all that it can write.
    folder: str
    home: str
    # Beside the system's and Python's own files.
    readable: list[str]
    hidden: list[str]
    modules: list[str]
    memory_bytes: int
    file_bytes: int
    threads: int
    # The working folder, relative to `folder`.
    start: str = "."

    def visibility(self) -> dict[Path, bool]:
        """Whether each of these paths can be read. The nearest one above a file decides for it."""
        wanted = [*_SYSTEM, *self.readable, *_python_files(self.modules)]
        shown = {Path(os.path.abspath(path)) for path in wanted if os.path.exists(path)}
        # A link such as /lib shows the same files under a second name.
        rules = dict.fromkeys(shown | {path.resolve() for path in shown}, True)
        hidden = [Path(path).resolve() for path in self.hidden if os.path.exists(path)]
        for path, real in [(path, path.resolve()) for path in rules]:
            rules |= {path / h.relative_to(real): False for h in hidden if h.is_relative_to(real)}
        return rules


def _python_files(modules: list[str]) -> Iterator[str | Path]:
    prefixes = {sys.prefix, sys.base_prefix}
    yield from (Path(prefix, name) for prefix in prefixes for name in _IN_PREFIX)
    for entry in map(Path, filter(None, sys.path)):
        if entry.name in ("site-packages", "dist-packages") or entry.is_file():
            yield entry
        elif entry.is_dir() and not any(entry.is_relative_to(Path(p, "lib")) for p in prefixes):
            # An editable install puts a whole checkout on the path, .git and all.
            for child in entry.iterdir():
                if child.suffix in (".py", ".so") or os.path.exists(child / "__init__.py"):
                    yield child
    # Some editable installs are found by an import hook instead.
    for name in {module.partition(".")[0] for module in modules} - {"__main__"}:
        if spec := find_spec(name):
            yield from spec.submodule_search_locations or []


def clean_environment() -> dict[str, str]:
    """What Python needs in order to start, and none of the instructor's other variables."""
    search = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, search)),
        "PYTHONUSERBASE": site.getuserbase(),
        "USER": "student",
        "NBGRADER_EXECUTION": "autograde",
        # These keep a score the same from run to run: one order for sets, one thread, no GPU.
        "PYTHONHASHSEED": "0",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "MKL_NUM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }
