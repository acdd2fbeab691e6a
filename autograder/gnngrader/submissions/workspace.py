"""The files that lie around a notebook when it runs."""

import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gnngrader.submissions.reading import EXCHANGE_FILES, MOST_CHARACTERS, is_notebook

# Canvas uploads mine.py a second time as mine-1.py, and a browser saves it as "mine (1).py".
_NUMBERED = re.compile(r"(?P<stem>.+?)(?:-(?P<upload>\d+)| ?\((?P<copy>\d+)\))(?P<suffix>\.\w+)")


@dataclass(frozen=True)
class Workspace:
    files: dict[PurePosixPath, bytes]
    # The notebook's folder among them.
    start: PurePosixPath

    @classmethod
    def around(
        cls, notebook: str, handed_in: Mapping[str, bytes], lessons: Mapping[str, bytes]
    ) -> "Workspace":
        """The student's files in their own places, and the lesson's beside the notebook."""
        start = PurePosixPath(notebook).parent
        own = {PurePosixPath(k): v for k, v in handed_in.items() if not is_notebook(k)}
        own = _under_first_names(own) | own
        # A module may have been uploaded beside the zip that holds the notebook.
        loose = {start / path: content for path, content in own.items() if len(path.parts) == 1}
        files = loose | own | {start / name: content for name, content in lessons.items()}
        files |= {start / name: handed_in[name] for name in EXCHANGE_FILES if name in handed_in}
        return cls(_without_clashes(files), start)

    def beside(self, notebooks: Collection[str]) -> dict[str, bytes]:
        """What lies in the notebook's folder, but for anything in the way of these notebooks."""
        inside = (path for path in self.files if path.is_relative_to(self.start))
        found = {path.relative_to(self.start): self.files[path] for path in inside}
        return {str(path): data for path, data in found.items() if path.parts[0] not in notebooks}

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            Path(scratch, self.start).mkdir(parents=True, exist_ok=True)
            for path, content in self.files.items():
                Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, path).write_bytes(content)
            yield Path(scratch)


def own_modules(handed_in: Mapping[str, bytes]) -> dict[str, str]:
    """The text of the student's Python files, by each name under which they could be imported."""
    files = {PurePosixPath(name): data for name, data in handed_in.items() if name.endswith(".py")}
    modules: dict[str, str] = {}
    room = MOST_CHARACTERS
    for path, content in (_under_first_names(files) | files).items():
        # A whole environment may have been zipped along.
        room -= len(content)
        modules[path.stem] = content.decode(errors="replace") if room >= 0 else ""
        for folder in path.parts[:-1]:
            modules.setdefault(folder, "")
    return modules


def _under_first_names(files: Mapping[PurePosixPath, bytes]) -> dict[PurePosixPath, bytes]:
    """Each numbered file under its name without the number. The highest number wins."""
    numbered = [(found, path) for path in files if (found := _NUMBERED.fullmatch(path.name))]
    numbered.sort(key=lambda pair: int(pair[0]["upload"] or pair[0]["copy"]))
    return {path.with_name(name["stem"] + name["suffix"]): files[path] for name, path in numbered}


def _without_clashes(files: dict[PurePosixPath, bytes]) -> dict[PurePosixPath, bytes]:
    """Where a file and a folder have one name, the one that was added last stays."""
    kept: dict[PurePosixPath, bytes] = {}
    folders: set[PurePosixPath] = set()
    for path in reversed(files):
        if path not in folders and not any(parent in kept for parent in path.parents):
            kept[path] = files[path]
            folders.update(path.parents)
    return kept
