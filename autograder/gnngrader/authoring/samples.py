"""A lesson's bench: answers, right and wrong, that test its checks."""

import copy
import random
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from gnngrader.core.cells import answers, without_solution_markers
from gnngrader.core.course import Course
from gnngrader.errors import CourseError

_KINDS, _FIELDS = ("right", "wrong", "control"), ("name", "code", "edits", "mistake")


@dataclass(frozen=True)
class Sample:
    exercise: str
    # "right", "wrong", or "control": an answer that must fail a training threshold.
    kind: str
    name: str
    source: str
    # The id of the mistake that a wrong answer must be diagnosed with, if one is expected.
    mistake: str = ""


def load_samples(lesson: str, master: NotebookNode, course: Course | None = None) -> list[Sample]:
    """From the lesson's bench.toml, in the course or else in the package."""
    benches = (each.halves(lesson).bench for each in filter(None, [course, Course.packaged()]))
    if not (path := next(filter(Path.is_file, benches), None)):
        return []
    try:
        return list(_samples(tomllib.loads(path.read_text(encoding="utf-8-sig")), master))
    except ValueError as error:
        raise CourseError(f"{path}: {error}.") from error


def _samples(table: dict[str, Any], master: NotebookNode) -> Iterator[Sample]:
    models = answers(master)
    for exercise, kinds in table.items():
        if exercise not in models:
            raise ValueError(f"the master has no exercise {exercise!r}, only {', '.join(models)}")
        for kind, entries in kinds.items() if isinstance(kinds, dict) else [("", None)]:
            if kind not in _KINDS or not isinstance(entries, list):
                raise ValueError(f"an entry starts [[{exercise}.right]], or .wrong or .control")
            for number, entry in enumerate(entries, start=1):
                name = str(entry.get("name", f"{kind} {number}"))
                source = _source(entry, models[exercise].source, f"{exercise}, {name}")
                yield Sample(exercise, kind, name, source, str(entry.get("mistake", "")))


def _source(entry: dict[str, Any], model: str, title: str) -> str:
    if unknown := sorted(set(entry) - set(_FIELDS)):
        raise ValueError(f"{title}: there is no field {unknown[0]!r}, only {', '.join(_FIELDS)}")
    source = str(entry.get("code") or model)
    for edit in entry.get("edits", []):
        if not isinstance(edit, list) or list(map(type, edit)) != [str, str]:
            raise ValueError(f'{title}: edits has the form [["old", "new"]]')
        if (count := source.count(edit[0])) != 1:
            raise ValueError(f"{title}: {edit[0]!r} occurs {count} times in the answer, not once")
        source = source.replace(*edit)
    return source


def with_answers(notebook: NotebookNode, sources: Mapping[str, str]) -> NotebookNode:
    """A copy of the notebook with these answer cells replaced, as a student would hand it in."""
    result = copy.deepcopy(notebook)
    for name, source in sources.items():
        answers(result)[name].source = without_solution_markers(source)
    return result


def mixed_answers(lesson: str, master: NotebookNode, seed: int) -> Iterator[dict[str, str]]:
    """One student's answers after another: each is right 75% of the time, wrong 20%, else blank."""
    rng, samples = random.Random(seed), load_samples(lesson, master)
    samples += [Sample(name, "right", "model", c.source) for name, c in answers(master).items()]
    while True:
        chosen = {}
        for name in answers(master):
            (kind,) = rng.choices(["right", "wrong", "blank"], [75, 20, 5])
            if fitting := [s for s in samples if (s.exercise, s.kind) == (name, kind)]:
                chosen[name] = rng.choice(fitting).source
        yield chosen
