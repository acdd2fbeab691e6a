"""The steps to run when a failed test deserves a second try, as the fault may lie elsewhere."""

from collections.abc import Collection, Mapping, Sequence

from nbformat import NotebookNode

from gnngrader.core.cells import grade_id, is_test
from gnngrader.core.statements import bound_names, free_names, statements
from gnngrader.grading.needs import Step


def only_tests(
    cells: Sequence[NotebookNode], steps: Sequence[Step], tests: Collection[int]
) -> list[Step]:
    """The steps up to the last of `tests`. Of the other tests, only what binds a name in use."""
    end = max(number for number, step in enumerate(steps) if step.cell in tests) + 1
    others = {index for index, cell in enumerate(cells) if is_test(cell) and index not in tests}
    needed = set[str]().union(*(free_names(s.source) for s in steps[:end] if s.cell not in others))
    kept = []
    for step in reversed(steps[:end]):
        if step.cell not in others:
            kept.append(step)
            continue
        for statement in reversed(statements(step.source)):
            if statement.binds & needed:
                needed |= statement.reads
                kept.append(Step(statement.source, step.cell))
    return kept[::-1]


def with_earlier_models(
    cells: Sequence[NotebookNode], steps: Sequence[Step], models: Mapping[str, str], exercise: str
) -> list[Step]:
    """The steps, with the model answers to the exercises before `exercise` in place.

    Each model follows the student's own version, whose cell may hold helpers or imports.
    """
    own = next(index for index, cell in enumerate(cells) if grade_id(cell) == exercise)
    under_test = bound_names(models[exercise])
    earlier = {
        index: models[name]
        for index, cell in enumerate(cells[:own])
        if (name := grade_id(cell) or "") in models and not bound_names(models[name]) & under_test
    }
    last_step_of = {step.cell: number for number, step in enumerate(steps)}
    result: list[Step] = []
    in_place: list[Step] = []
    for number, step in enumerate(steps):
        result.append(step)
        if step.cell != own:
            # A retyped version would put the student's mistake back.
            result += [m for m in in_place if _defined(m.source) & _defined(step.source)]
        if step.cell in earlier and number == last_step_of[step.cell]:
            in_place.append(Step(earlier[step.cell], step.cell))
            result.append(in_place[-1])
    return result


def _defined(source: str) -> set[str]:
    return {name for statement in statements(source) for name in statement.defined}
