"""Picking, among the files that a student handed in, the one to grade for each notebook."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from nbformat import NotebookNode

from gnngrader.core.cells import grade_id, is_written
from gnngrader.core.text import listed
from gnngrader.submissions.doubts import Doubt, by_hand
from gnngrader.submissions.reading import (
    EXCHANGE_FILES,
    Unreadable,
    is_document,
    is_notebook,
    parse_cells,
)
from gnngrader.submissions.repair import Repaired, repair
from gnngrader.submissions.workspace import own_modules

# Lessons share at most their set-up cell, which is far less than this share of their cells.
_LEAST_LIKENESS = 0.3
_MOST_NOTEBOOKS = 100
_ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


@dataclass(frozen=True)
class Choice:
    file: str
    work: Repaired


def choose_notebooks(
    files: Mapping[str, bytes], templates: Mapping[str, NotebookNode]
) -> dict[str, Choice]:
    """The repaired work for each of the lesson's notebooks that was handed in."""
    notebooks, modules = list(filter(is_notebook, files)), own_modules(files)
    if len(notebooks) > _MOST_NOTEBOOKS:
        raise Unreadable(f"it has {len(notebooks)} notebooks, past the limit of {_MOST_NOTEBOOKS}")
    candidates: dict[str, dict[str, Repaired]] = {name: {} for name in templates}
    rejected = {}
    # Files that were not graded, and may hold work.
    unread = [file for file in files if file.lower().endswith(_ARCHIVES)]
    for file in notebooks:
        try:
            cells = parse_cells(files[file])
        except Unreadable as error:
            rejected[file] = f"{file}: {error}"
            unread.append(file)
            continue
        fits = {name: repair(cells, template, modules) for name, template in templates.items()}
        best = max(fits, key=lambda name: (fits[name].likeness, name == file))
        if fits[best].likeness >= _LEAST_LIKENESS:
            candidates[best][file] = fits[best]
        else:
            rejected[file] = f"{file}: it is a notebook, but too few of its cells are this lesson's"
            unread += [file] if fits[best].written else []
    chosen = {name: _choose(name, found) for name, found in candidates.items() if found}
    worked = {name for name, choice in chosen.items() if choice.work.written}
    # The rejected file may be the work, and then a 0 for the untouched one would be wrong.
    if rejected and worked != templates.keys():
        raise Unreadable("; ".join(rejected.values()))
    if not chosen:
        others = ", ".join(sorted(set(files) - set(EXCHANGE_FILES))[:5])
        raise Unreadable(f"there is no .ipynb notebook, only {others}")
    next(iter(chosen.values())).work.notes.extend(f"ignored {why}" for why in rejected.values())
    for name, choice in chosen.items():
        choice.work.doubts.extend(_doubts(unread, files, templates[name]))
    return chosen


def _doubts(unread: list[str], files: Mapping[str, bytes], template: NotebookNode) -> list[Doubt]:
    doubts = [Doubt(f"{listed(unread, 3)} was not graded, and may hold more")] if unread else []
    documents = [f for f in files if is_document(f) and not f.lower().endswith(_ARCHIVES)]
    if documents:
        cause = f"{listed(documents, 3)} may answer a blank question"
        doubts += [Doubt(cause, grade_id(cell)) for cell in filter(is_written, template.cells)]
    return doubts


def _choose(name: str, found: Mapping[str, Repaired]) -> Choice:
    """The file that holds all the work, or else the one with the lesson's own name."""
    everything = {answer for work in found.values() for answer in work.written.items()}
    complete = [file for file, work in found.items() if len(work.written) == len(everything)]
    notes = []
    if complete:
        file = name if name in complete else complete[0]
    elif name in found and found[name].written:
        file = name
        notes.append(by_hand(f"the answers differ between {' and '.join(found)}"))
    else:
        raise Unreadable(f"the answers differ between {' and '.join(found)}; leave only one")
    doubts = list(found[file].doubts)
    if others := [other for other in found if other != file]:
        notes.insert(0, f"graded {file}, not {', '.join(others)}")
        # The same answers can rest on other helpers, or lie beside other prose.
        doubts += [
            Doubt(f"{other} has cells that {file} lacks")
            for other in others
            if not _own_cells(found[other]) <= _own_cells(found[file])
        ]
    elif file != name:
        notes.append(f"graded {file} as {name}")
    return Choice(file, replace(found[file], notes=notes + found[file].notes, doubts=doubts))


def _own_cells(work: Repaired) -> set[str]:
    return {cell.source for cell in work.notebook.cells if not grade_id(cell)} - {""}
