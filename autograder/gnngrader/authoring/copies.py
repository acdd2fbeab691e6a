"""`add` and `update`: a course's copies of the package's lessons.

A copy has a record of the version that it was made from, which tells the instructor's edits from
ours. For a course that is older than these records, the package holds that of the first release.
"""

import copy
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from gnngrader.core.cells import grade_id, read_master
from gnngrader.core.course import Course
from gnngrader.core.files import list_files, write_whole
from gnngrader.errors import CourseError

RECORD_FILE = "copied-v1.json"
# By path in the course: a file's digest, or for a notebook each cell's parts by its key.
Record = dict[str, Any]


@dataclass
class Update:
    writes: dict[Path, bytes] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def apply(self) -> None:
        """The record comes last, so that the next run finishes an interrupted one."""
        for path, content in self.writes.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)


def copy_lesson(course: Course, lesson: str) -> None:
    writes = {target: original.read_bytes() for target, original in _pairs(course, lesson)}
    writes[_record_path(course, lesson)] = _as_json(record_of(lesson))
    Update(writes).apply()


def record_of(lesson: str) -> Record:
    """Of the package's version."""
    return {_label(path): _summary(path) for _, path in _pairs(Course.packaged(), lesson)}


def plan_update(course: Course, lesson: str) -> Update:
    update, old, new = Update(), _read_record(course, lesson), record_of(lesson)
    for target, original in _pairs(course, lesson):
        label = _label(original)
        if original.suffix == ".ipynb" and target.exists():
            new[label] = _merge_notebook(update, target, original, old.get(label, {}))
            continue
        mine = _summary(target) if target.exists() else None
        outcome = _decide(old.get(label), mine, new[label])
        if outcome == "take":
            update.writes[target] = original.read_bytes()
            update.changes.append(f"{target}: {'refreshed' if mine else 'added'}")
        elif outcome == "conflict":
            update.conflicts.append(f"{target}: {_conflict(mine, original)}")
            new[label] = old.get(label)
    if new != old or not _record_path(course, lesson).exists():
        update.writes[_record_path(course, lesson)] = _as_json(new)
    return update


def _decide(old: Any, mine: Any, new: Any) -> str:
    """Whether to "keep" the course's version or "take" the package's. None stands for absent."""
    if new in (old, mine):
        return "keep"
    return "take" if mine == old else "conflict"


def _conflict(mine: Any, original: Path) -> str:
    did = "deleted it" if mine is None else "changed it"
    return f"you {did}, and the package has another version, in {original}. Yours was kept."


def _merge_notebook(update: Update, target: Path, original: Path, old: Record) -> Record:
    """Returns the notebook's new record, in which a conflict keeps its old entry."""
    notebook = read_master(target)
    mine, theirs = _keyed(notebook), _keyed(read_master(original))
    record: Record = {key: _parts(cell) for key, cell in theirs.items()}
    merged, changes = copy.deepcopy(mine), []
    for key in dict.fromkeys([*mine, *theirs]):
        was, has, new = old.get(key), _parts(mine[key]) if key in mine else None, record.get(key)
        if was and has and new:
            outcomes = {part: _decide(was[part], has[part], new[part]) for part in new}
            merged[key] = _with_parts(mine[key], theirs[key], outcomes)
            record[key] = {p: was[p] if outcomes[p] == "conflict" else new[p] for p in new}
        else:
            outcomes = {"whole": _decide(was, has, new)}
            if outcomes["whole"] == "take":
                merged.pop(key, None)
                merged |= {key: theirs[key]} if new else {}
            elif outcomes["whole"] == "conflict":
                record[key] = was
        if "take" in outcomes.values():
            changes.append(key)
        if "conflict" in outcomes.values():
            update.conflicts.append(f"{target}, cell {key}: {_conflict(has, original)}")
    order = [key for key in _order(list(old), list(mine), list(theirs)) if key in merged]
    if changes or order != list(mine):
        notebook.cells = [merged[key] for key in order]
        update.writes[target] = (nbformat.writes(notebook) + "\n").encode()
        update.changes.append(f"{target}: refreshed {', '.join(changes) or 'the order of cells'}")
    return record


def _order(old: list[str], mine: list[str], theirs: list[str]) -> list[str]:
    """The package's, unless the instructor moved cells. Others follow the cell that they did."""
    has_moved = [key for key in mine if key in old] != [key for key in old if key in mine]
    order, others = (list(mine), theirs) if has_moved else (list(theirs), mine)
    for before, key in zip([None, *others], others, strict=False):
        if key not in order:
            order.insert(order.index(before) + 1 if before else 0, key)
    return order


def _keyed(notebook: NotebookNode) -> dict[str, NotebookNode]:
    cells: dict[str, NotebookNode] = {}
    for number, cell in enumerate(notebook.cells):
        key = grade_id(cell) or cell.get("id") or f"number {number}"
        cells[f"{key}, number {number}" if key in cells else key] = cell
    return cells


def _parts(cell: NotebookNode) -> dict[str, Any]:
    """What is merged apart, so that changed points stand beside a new text."""
    points = cell.metadata.get("nbgrader", {}).get("points")
    return {"text": _digest(f"{cell.cell_type} {cell.source.strip()}".encode()), "points": points}


def _with_parts(mine: NotebookNode, theirs: NotebookNode, outcomes: dict[str, str]) -> NotebookNode:
    cell = copy.deepcopy(theirs if outcomes["text"] == "take" else mine)
    points = _parts(theirs if outcomes["points"] == "take" else mine)["points"]
    if points is not None and "nbgrader" in cell.metadata:
        cell.metadata.nbgrader.points = points
    return cell


def _pairs(course: Course, lesson: str) -> Iterator[tuple[Path, Path]]:
    """Where each of the package's files goes in the course, and where it comes from."""
    own, packaged = course.halves(lesson), Course.packaged().halves(lesson)
    for target, source in ((own.public, packaged.public), (own.private, packaged.private)):
        files = (file for file in list_files(source) if file.name != RECORD_FILE)
        yield from ((target / file, source / file) for file in files)


def _label(original: Path) -> str:
    return original.relative_to(Course.packaged().root).as_posix()


def _summary(path: Path) -> Any:
    if path.suffix == ".ipynb":
        return {key: _parts(cell) for key, cell in _keyed(read_master(path)).items()}
    # Git on Windows changes the ends of lines.
    return _digest(path.read_bytes().replace(b"\r\n", b"\n"))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _record_path(course: Course, lesson: str) -> Path:
    return course.halves(lesson).private / RECORD_FILE


def _read_record(course: Course, lesson: str) -> Record:
    paths = (_record_path(each, lesson) for each in (course, Course.packaged()))
    if not (path := next(filter(Path.exists, paths), None)):
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise CourseError(f"{path} is damaged ({error}). Delete it, and update again.") from error


def _as_json(record: Record) -> bytes:
    return (json.dumps(record) + "\n").encode()
