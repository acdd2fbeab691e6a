"""Reading what one student handed in for one lesson."""

import copy
import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4
from nbgrader.utils import parse_utc

from gnngrader.core.course import Course
from gnngrader.core.files import digest_files, list_files
from gnngrader.core.text import encodable
from gnngrader.core.verdicts import failures

# A solved lesson with all its plots is about 1 MB.
MOST_BYTES = 50_000_000
# Without outputs. The longest lesson has under 100 cells and 60,000 characters.
MOST_CELLS, MOST_CHARACTERS = 5_000, 5_000_000
TIMESTAMP_FILE = "timestamp.txt"
# nbgrader's exchange adds these, and `release_feedback` needs them beside each page.
EXCHANGE_FILES = (TIMESTAMP_FILE, "submission_secret.txt")
_CODE_AND_DATA = (
    ".py", ".pyc", ".sh", ".toml", ".yml", ".yaml", ".json", ".csv", ".dat", ".log", ".npy", ".npz",
    ".pt", ".pth", ".pkl", ".whl", "requirements.txt",
)  # fmt: skip
_EMPTY_CELLS = {
    cell.cell_type: cell for cell in (v4.new_code_cell(), v4.new_markdown_cell(), v4.new_raw_cell())
}


class Unreadable(Exception):
    """Why a submission cannot be graded until a person has looked at it."""


@dataclass(frozen=True)
class Submission:
    student: str
    lesson: str
    folder: Path
    # Relative to the folder.
    files: tuple[Path, ...]

    def has_usable_name(self) -> bool:
        """Whether a gradebook can hold the student's id."""
        return encodable(self.student) == self.student

    def size(self) -> int:
        return sum((self.folder / file).stat().st_size for file in self.files)

    def digest(self) -> str:
        """Changes whenever the work does."""
        try:
            if self.size() > MOST_BYTES:
                return f"{self.size()} bytes"
            return digest_files(self.folder, self.files)
        except OSError as error:
            return f"error {error.errno}"

    def timestamp(self) -> datetime | None:
        """When it was handed in, if nbgrader's timestamp file says."""
        if Path(TIMESTAMP_FILE) not in self.files:
            return None
        try:
            text = (self.folder / TIMESTAMP_FILE).read_text(encoding="utf-8-sig").strip()
            return parse_utc(text) if text else None
        except (ValueError, OverflowError, OSError) as error:
            raise Unreadable(f"{TIMESTAMP_FILE} does not hold a date and time") from error

    def read(self) -> dict[str, bytes]:
        try:
            if (size := self.size()) > MOST_BYTES:
                raise Unreadable(
                    f"it is {size / 1e6:.0f} MB, past the limit of {MOST_BYTES / 1e6:.0f} MB; "
                    "clear the notebook's outputs"
                )
            return {encodable(f.as_posix()): (self.folder / f).read_bytes() for f in self.files}
        except OSError as error:
            name = encodable(Path(error.filename or "a file").name)
            raise Unreadable(f"{name} cannot be read: {error.strerror}") from error


def find_submission(course: Course, lesson: str, student: str) -> Submission | None:
    folder = course.submitted(lesson, student)
    files = list_files(folder)
    handed_in = any(file.name not in EXCHANGE_FILES for file in files)
    return Submission(student, lesson, folder, files) if handed_in else None


def is_notebook(name: str) -> bool:
    """Browsers and mail programs also save `lesson.ipynb.json` and `lesson.ipynb.txt`."""
    return name.lower().removesuffix(".json").removesuffix(".txt").endswith(".ipynb")


def is_document(name: str) -> bool:
    """Whether a marker might read this file: it is no notebook, code or data."""
    is_data = name.lower().endswith(_CODE_AND_DATA)
    return not (is_data or is_notebook(name) or name in EXCHANGE_FILES)


def parse_cells(content: bytes) -> list[NotebookNode]:
    """A notebook's cells, with only what grading uses: saved outputs earn nothing."""
    if not content.strip():
        raise Unreadable("the file is empty")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"it is cut off, damaged or not a notebook ({error})") from error
    try:
        if (count := len(document["cells"])) > MOST_CELLS:
            raise Unreadable(f"it has {count:,} cells, past the limit of {MOST_CELLS:,}")
        cells = [_cell(cell) for cell in document["cells"]]
    except (AttributeError, KeyError, TypeError) as error:
        raise Unreadable("it is JSON, but not a version 4 Jupyter notebook") from error
    if sum(len(cell.source) for cell in cells) > MOST_CHARACTERS:
        raise Unreadable(f"its cells are past the limit of {MOST_CHARACTERS:,} characters")
    return cells


def _cell(saved: dict[str, Any]) -> NotebookNode:
    source = encodable("".join(saved.get("source") or ""))
    # Copied, since nbformat's constructors validate each new cell, which is slow.
    cell = copy.deepcopy(_EMPTY_CELLS.get(saved["cell_type"], _EMPTY_CELLS["raw"]))
    cell.source = source.replace("\r\n", "\n").replace("\r", "\n")
    metadata = saved.get("metadata") or {}
    tags = metadata.get("nbgrader")
    tags = tags if isinstance(tags, dict) else {}
    # Three ways to recognise the cell. Colab keeps a cell's id in its metadata.
    cell.metadata.origin = {
        "grade_id": encodable(str(tags.get("grade_id", ""))),
        "checksum": str(tags.get("checksum", "")),
        "id": str(saved.get("id") or metadata.get("id") or ""),
        "old_schema": bool(tags) and tags.get("schema_version") != 3,
        "passed": _shows_a_pass(saved),
    }
    # Pictures pasted into a written answer are part of it.
    if cell.cell_type == "markdown" and (attachments := _attachments(saved)):
        cell.attachments = attachments
    return cell


def _shows_a_pass(saved: dict[str, Any]) -> bool:
    """It earns nothing, but tells a cell that was deleted from a name that was mistyped."""
    outputs = saved.get("outputs")
    if not saved.get("execution_count") or not isinstance(outputs, list):
        return False
    return not failures(output for output in outputs if isinstance(output, dict))


def _attachments(saved: dict[str, Any]) -> dict[str, dict[str, str]]:
    """The well-formed ones, each a text or its lines for each media type."""
    bundles, found = saved.get("attachments"), defaultdict[str, dict[str, str]](dict)
    for name, bundle in bundles.items() if isinstance(bundles, dict) else ():
        for kind, content in bundle.items() if isinstance(bundle, dict) else ():
            if isinstance(content, str | list):
                found[name][kind] = "".join(map(str, content))
    return dict(found)
