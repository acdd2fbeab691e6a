"""`gnncourse bench`: a lesson's checks, tried on answers that are known to be right or wrong."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode

from gnncourse.testing._isolation import isolated
from gnncourse.testing._verdict import Verdict
from gnngrader.authoring.in_process import define_answers, failure, inside
from gnngrader.authoring.samples import Sample, load_samples, with_answers
from gnngrader.core.cells import (
    answers,
    hidden_regions,
    read_master,
    tests_of,
    without_hidden,
)
from gnngrader.core.convert import converted
from gnngrader.core.course import Course
from gnngrader.core.halves import check_calls
from gnngrader.core.statements import free_names
from gnngrader.errors import CourseError
from gnngrader.testing._registry import Threshold
from gnngrader.testing._running import find_hidden


@dataclass(frozen=True)
class Finding:
    # "misjudged", "weak" for a gap that misjudges nothing yet, or "measured".
    kind: str
    text: str


def bench(course: Course, lesson: str, seeds: int = 1) -> Iterator[tuple[Sample, list[Finding]]]:
    """Each answer as it is tried, with what was found. Seeds stand for other courses' secrets."""
    masters = [read_master(path) for path in course.masters(lesson)]
    with converted(course, lesson) as folder:
        releases = [read_master(folder / path.name) for path in course.masters(lesson)]
    whole = NotebookNode(cells=[cell for master in masters for cell in master.cells])
    samples = load_samples(lesson, whole, course)
    with inside(course, lesson):
        for master, release in zip(masters, releases, strict=True):
            for name, model in answers(master).items():
                own = [sample for sample in samples if sample.exercise == name]
                blank = Sample(name, "blank", "the stub", answers(release)[name].source)
                has_control = any(sample.kind == "control" for sample in own)
                for sample in [Sample(name, "model", "the master's", model.source), blank, *own]:
                    yield sample, list(_Trial(master, sample, range(seeds)).findings(has_control))


class _Trial:
    def __init__(self, master: NotebookNode, sample: Sample, seeds: range) -> None:
        self.master, self.sample, self.seeds = master, sample, seeds
        try:
            self.namespace = define_answers(with_answers(master, {sample.exercise: sample.source}))
        except NotImplementedError:
            # A stub that is no definition raises at once, and leaves nothing to test.
            self.namespace = {}
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise CourseError(f"{sample.exercise}, {sample.name} cannot run: {cause}") from error
        tests = [test.source for test in tests_of(master, sample.exercise)]
        self.visible = list(map(without_hidden, tests))
        self.hidden = [region for test in tests for region in hidden_regions(test)]
        self.thresholds = {r: found for r in self.hidden if (found := self._threshold(r))}

    def _threshold(self, region: str) -> Threshold | None:
        calls = (call for call in check_calls(region) if call[0] == "gnngrader")
        checks = (find_hidden(name, part, self.namespace)[0] for _, name, part in calls)
        return next((check for check in checks if isinstance(check, Threshold)), None)

    def findings(self, has_control: bool) -> Iterator[Finding]:
        if self.sample.kind == "wrong":
            yield from self._wrong()
        elif self.sample.kind == "blank":
            yield from self._blank()
        elif self.sample.kind == "control":
            if not self.thresholds:
                yield Finding("misjudged", "it is a control, but no test of it calls a threshold")
            yield from self._measure(must_pass=False)
        else:
            yield from self._right()
        if self.sample.kind == "model" and self.thresholds and not has_control:
            yield Finding("weak", "no control shows that its threshold can fail")

    def _first_failure(self, sources: list[str], seed: int = 0) -> Verdict | None:
        return next(filter(None, (failure(s, self.namespace, seed) for s in sources)), None)

    def _right(self) -> Iterator[Finding]:
        if verdict := self._first_failure(self.visible):
            yield Finding("misjudged", f"it fails.\n{verdict}")
            return
        drawn = [region for region in self.hidden if region not in self.thresholds]
        for seed in self.seeds:
            if verdict := self._first_failure(drawn, seed):
                yield Finding("misjudged", f"it fails with seed {seed}.\n{verdict}")
                return
        yield from self._measure(must_pass=True)
        if self.sample.kind == "right" and (verdict := self._first_failure(self._callers_tests())):
            yield Finding("misjudged", f"it costs a later exercise its points.\n{verdict}")

    def _callers_tests(self) -> list[str]:
        """Those of the exercises that use this one, but for their training."""
        name = self.sample.exercise
        callers = [k for k, c in answers(self.master).items() if name in free_names(c.source)]
        tests = (test.source for caller in callers for test in tests_of(self.master, caller))
        return [test for test in tests if not self._threshold(test)]

    def _wrong(self) -> Iterator[Finding]:
        pairs = (test.source for test in tests_of(self.master, self.sample.exercise))
        if not (verdict := self._first_failure(list(pairs))):
            yield Finding("misjudged", "it earns full marks")
            return
        if self.sample.mistake not in ("", verdict.mistake):
            told = f"it is diagnosed as {verdict.mistake!r}, not {self.sample.mistake!r}"
            yield Finding("misjudged", f"{told}.\n{verdict}")
        missed = [seed for seed in self.seeds if not self._first_failure(self.hidden, seed)]
        if missed and self.hidden and self._first_failure(self.visible):
            yield Finding("weak", f"only the visible check catches it, with seed {missed[0]}")
        elif missed and self.hidden:
            yield Finding("misjudged", f"it earns full marks with seed {missed[0]}")

    def _blank(self) -> Iterator[Finding]:
        tests = [test.source for test in tests_of(self.master, self.sample.exercise)]
        verdicts = [failure(test, self.namespace) for test in tests]
        if not all(verdicts):
            yield Finding("misjudged", "it earns points")
        elif self.namespace and any(v and v.state != "not started" for v in verdicts):
            yield Finding("weak", "it is told of a fault, and not that it is not started")
        elif not all(failure(region, self.namespace) for region in self.hidden):
            yield Finding("weak", "a hidden check passes it")

    def _measure(self, must_pass: bool) -> Iterator[Finding]:
        for threshold in self.thresholds.values():
            start = time.process_time()
            try:
                values = [self._train(threshold, seed) for seed in self.seeds]
            except Exception as error:
                yield Finding("misjudged", f"its training raised {type(error).__name__}: {error}")
                return
            seconds = (time.process_time() - start) / len(values)
            bar = f"{'at least' if threshold.higher_is_better else 'at most'} {threshold.bar:g}"
            span = f"{threshold.metric} {min(values):.3f} to {max(values):.3f}"
            yield Finding("measured", f"{span}, against {bar}; {seconds:.1f} CPU s")
            for seed, value in zip(self.seeds, values, strict=True):
                if threshold.passes(value) != must_pass:
                    side = "misses" if must_pass else "reaches"
                    yield Finding("misjudged", f"it {side} the threshold with seed {seed}")
                    return

    def _train(self, threshold: Threshold, seed: int) -> float:
        answer: Any = self.namespace[self.sample.exercise]
        with isolated(seed):
            return threshold.measure(answer, seed)
