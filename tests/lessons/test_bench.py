"""The test bench: every exercise's checks against right, wrong and blank answers."""

import ast
from pathlib import Path

import pytest

from gnngrader import cells
from gnngrader.authoring.bench import define_answers, failure
from gnngrader.authoring.samples import load_samples, with_answers
from gnngrader.checks.registry import Threshold, hidden_checks
from gnngrader.statements import free_names

MASTERS = {
    path.stem: cells.read_master(path)
    for path in sorted(Path(__file__).parents[2].glob("source/*/*.ipynb"))
}
each_exercise = pytest.mark.parametrize(
    ("owner", "name"),
    [(lesson, name) for lesson, master in MASTERS.items() for name in cells.answers(master)],
)


def samples(lesson, name, kind):
    found = load_samples(lesson, MASTERS[lesson])
    return [sample for sample in found if (sample.exercise, sample.kind) == (name, kind)]


def diagnoses(lesson, name, source, select=lambda text: text):
    namespace = define_answers(with_answers(MASTERS[lesson], {name: source}))
    results = (failure(select(t.source), namespace) for t in cells.tests_of(MASTERS[lesson], name))
    return (result for result in results if result)


def hidden_only(source):
    return "".join(cells.hidden_regions(source))


@each_exercise
def test_model_and_two_other_right_answers_get_full_marks(owner, name):
    sources = {sample.name: sample.source for sample in samples(owner, name, "right")}
    sources["model"] = cells.answers(MASTERS[owner])[name].source
    assert len({ast.dump(ast.parse(source)) for source in sources.values()}) >= 3
    for label, source in sources.items():
        assert next(diagnoses(owner, name, source), None) is None, label


@each_exercise
def test_three_wrong_answers_each_get_their_own_diagnosis(owner, name):
    wrong = samples(owner, name, "wrong")
    assert len({sample.says for sample in wrong}) >= 3
    told = [next(diagnoses(owner, name, sample.source), "full marks") for sample in wrong]
    for sample, diagnosis in zip(wrong, told, strict=True):
        assert sample.says and sample.says in diagnosis, f"{sample.name}: {diagnosis}"
        assert not all(sample.says in other for other in told), f"{sample.name}: not its own"


@each_exercise
def test_hidden_checks_alone_catch_every_wrong_answer(owner, name):
    for sample in samples(owner, name, "wrong"):
        assert any(diagnoses(owner, name, sample.source, hidden_only)), sample.name


@each_exercise
def test_blank_answer_is_not_started_and_fails_every_test(owner, name, notebook):
    release = notebook("release", owner)
    blank = cells.answers(release)[name].source
    tests = cells.tests_of(MASTERS[owner], name)
    assert len(list(diagnoses(owner, name, blank, hidden_only))) == len(tests)
    namespace = define_answers(release)
    for test in tests:
        assert ": not started" in failure(test.source, namespace)


@each_exercise
def test_a_right_answer_costs_no_later_exercise_its_points(owner, name):
    master = MASTERS[owner]
    callers = [
        other
        for other, cell in cells.answers(master).items()
        if other != name and name in free_names(cell.source)
    ]
    for sample in samples(owner, name, "right") if callers else []:
        namespace = define_answers(with_answers(master, {name: sample.source}))
        for test in (test for other in callers for test in cells.tests_of(master, other)):
            if not cells.grade_id(test).endswith("_training"):
                assert failure(test.source, namespace) is None, sample.name


def test_every_threshold_has_a_control_that_fails_it(lesson):
    for (name, part), check in hidden_checks().items():
        if isinstance(check, Threshold) and name in cells.answers(MASTERS[lesson]):
            controls = samples(lesson, name, "control")
            assert controls, name
            for control in controls:
                namespace = define_answers(with_answers(MASTERS[lesson], {name: control.source}))
                call = f"import gnngrader; gnngrader.check({name!r}, {part!r})"
                assert f"its {check.metric} is" in (failure(call, namespace) or "passed")
