"""Rebuilding a submitted notebook on the lesson's own frame.

The result has each graded and locked cell once, in the lesson's order, with the master's tests
and metadata. The student's other cells stay after the cell that they followed.
"""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain

from nbformat import NotebookNode, v4
from nbgrader.utils import is_locked, is_solution

from gnngrader.core.cells import grade_id, is_answer, is_test, is_written, tests_of
from gnngrader.core.statements import bound_names, statements
from gnngrader.core.text import listed
from gnngrader.submissions.doubts import Doubt
from gnngrader.submissions.prose import LONG_REMARK, PARAGRAPH, SENTENCE, Prose
from gnngrader.submissions.recognise import is_untouched, recognise
from gnngrader.submissions.versions import Versions

_MOST_NAMES_IN_NOTE = 4
# In the metadata of an answer cell that the student's copy of the lesson never had.
NOT_ASKED = "not_in_their_copy"


@dataclass(frozen=True)
class Repaired:
    notebook: NotebookNode
    notes: list[str]
    # The answers that the student wrote, by grade_id.
    written: dict[str, str]
    # The share of the lesson's cells that were found, which tells one lesson from another.
    likeness: float
    doubts: list[Doubt]
    # The tests whose saved outputs show a pass.
    passed_at_home: set[str]


def repair(
    cells: Sequence[NotebookNode], template: NotebookNode, modules: Mapping[str, str] | None = None
) -> Repaired:
    """`modules` has the text of each Python module that came with the notebook, by its name."""
    return _Repair(cells, template, modules or {}).result()


def is_rebuilt(cells: Sequence[NotebookNode]) -> bool:
    """Whether `repair` made this notebook. Stock nbgrader leaves a student's cell ids alone."""
    return all(cell.metadata.origin["id"] == _cell_id(n) for n, cell in enumerate(cells))


def _cell_id(number: int) -> str:
    return f"cell-{number}"


class _Repair:
    """An `index` counts the student's cells, and a `place` counts the template's."""

    def __init__(
        self, cells: Sequence[NotebookNode], template: NotebookNode, modules: Mapping[str, str]
    ) -> None:
        self.template, self.modules = template, modules
        self.versions, self.prose = Versions(template, modules), Prose(template)
        placed = list(zip(cells, recognise(cells, template), strict=True))
        placed = self.versions.one_to_a_cell(placed)
        self.cells, self.places = [cell for cell, _ in placed], [place for _, place in placed]
        self.graded = [place for place, cell in enumerate(template.cells) if grade_id(cell)]
        self.notes: dict[str, list[str]] = defaultdict(list)
        self.doubts: list[Doubt] = []
        self.was_recut = [cell.source for cell in cells] != [cell.source for cell in self.cells]
        # The cell that stands for each place, and the cells that must run just before it.
        self.chosen: dict[int, int] = {}
        self.before: dict[int, list[int]] = defaultdict(list)
        self.dropped: set[int] = set()
        self.written: dict[str, str] = {}
        self.attachments: dict[int, dict[str, NotebookNode]] = defaultdict(dict)
        self.not_asked: set[int] = set()

        matcher = SequenceMatcher(None, self.places, range(len(template.cells)), autojunk=False)
        self.in_order = {
            block.a + step: block.b + step
            for block in matcher.get_matching_blocks()
            for step in range(block.size)
        }
        self.versions_at = {place: self._versions_of(place) for place in self.versions.asked}

    def result(self) -> Repaired:
        # Tests come first, since a student may have typed an answer into one. Code comes before
        # text, which takes what is left.
        originals = {place: self.template.cells[place] for place in self.graded}
        for place in self.graded:
            if self._was_never_asked(place):
                self.not_asked.add(place)
            elif not is_solution(originals[place]):
                self._choose_fixed(place)
        for place in sorted(originals, key=lambda p: not is_answer(originals[p])):
            if is_solution(originals[place]):
                self._choose_answer(place)
        for place in filter(lambda p: is_solution(originals[p]), originals):
            self._raise_doubts(place)
        self._note_metadata()
        notebook = v4.new_notebook(metadata=copy.deepcopy(self.template.metadata))
        notebook.cells = self._assemble()
        for number, cell in enumerate(notebook.cells):
            cell.id = _cell_id(number)
        found = {*self.places, *self.chosen}
        likeness = sum(place in found for place in self.graded) / max(len(self.graded), 1)
        notes = [
            f"{fault}: {listed(ids, _MOST_NAMES_IN_NOTE)}" for fault, ids in self.notes.items()
        ]
        if self.was_recut and not notes:
            notes.append("gave each answer a cell of its own, without any stub")
        passed = {
            self._name(place)
            for cell, place in zip(self.cells, self.places, strict=True)
            if place is not None and cell.metadata.origin["passed"]
        }
        return Repaired(notebook, notes, self.written, likeness, self.doubts, passed)

    def _name(self, place: int) -> str:
        return str(grade_id(self.template.cells[place]))

    def _note(self, problem: str, place: int) -> None:
        self.notes[problem].append(self._name(place))

    def _copies(self, place: int) -> list[int]:
        copies = [index for index, found in enumerate(self.places) if found == place]
        if len(copies) > 1:
            self._note("merged copied cells", place)
        return copies

    def _versions_of(self, place: int) -> list[int]:
        """The cells that hold a written version of this answer."""
        asked = self.versions.asked
        # A lesson may ask for one name twice.
        namesakes = {other for other in asked if other != place and asked[other] & asked[place]}
        return [
            index
            for index, (cell, found) in enumerate(zip(self.cells, self.places, strict=True))
            if (cell.cell_type == "code" or found == place) and found not in namesakes
            if self.versions.answers(cell.source, place)
        ]

    def _was_never_asked(self, place: int) -> bool:
        """Whether there is no trace of this cell's exercise: no text, no answer and no test."""
        cells = self.template.cells
        answers = (p for p in range(place, -1, -1) if is_solution(cells[p]))
        if (answer := next(answers, None)) is None:
            return False
        tests = tests_of(self.template, self._name(answer))
        exercise = {answer, *(p for p in self.graded if any(cells[p] is test for test in tests))}
        if answer and cells[answer - 1].cell_type == "markdown" and not grade_id(cells[answer - 1]):
            exercise.add(answer - 1)
        is_absent = exercise.isdisjoint(self.places) and not self.versions_at.get(answer)
        return place in exercise and is_absent

    def _choose_fixed(self, place: int) -> None:
        original, copies = self.template.cells[place], self._copies(place)
        edited = [i for i in copies if not is_untouched(self.cells[i], original)]
        if not copies:
            self._note("restored missing cells", place)
        elif edited == copies:
            self._note("restored edited cells", place)
        # An edit often adds an import, a helper or a written answer, so such a cell is kept.
        useful = [i for i in edited if self._adds_something(self.cells[i], original)]
        self.dropped |= set(copies) - set(useful)
        if edited == copies and is_locked(original) and not is_test(original):
            self.before[place] += useful

    def _adds_something(self, cell: NotebookNode, original: NotebookNode) -> bool:
        alters = any(statement.alters - {"gnncourse"} for statement in statements(cell.source))
        binds = bound_names(cell.source) - bound_names(original.source)
        return (
            bool(binds)
            or (alters and not is_test(original))
            or self.prose.has_words(cell, SENTENCE)
        )

    def _choose_answer(self, place: int) -> None:
        original, copies = self.template.cells[place], self._copies(place)
        touched = [i for i in copies if not is_untouched(self.cells[i], original)]
        versions = self.versions_at.get(place, [])
        if versions:
            # A copy that holds only a stub would undo the answer. One that was emptied and used
            # for trying things out stays.
            touched = [i for i in touched if not self._is_stub(i, place)]
        self.dropped |= set(copies) - set(touched)
        test = self._next_test(place)
        attempts = self._in_or_below_their_cell(versions, place, test) or versions or touched
        if not is_answer(original):
            attempts = sorted({*attempts, *self._text_around(place, attempts, bool(copies))})
        if not attempts:
            if not copies and place not in self.not_asked:
                self._note("restored missing cells", place)
            return
        self.not_asked.discard(place)

        # As in the student's own kernel, the last version before the test is the one tested.
        index = ([i for i in attempts if i < test] or attempts)[-1]
        source = self.cells[index].source
        if not is_answer(original):
            index, source = (touched or attempts)[0], self._gather_text(place, attempts)
        if self.places[index] != place:
            self._note("found answers outside their cells", place)
        elif self.cells[index].cell_type != original.cell_type:
            self._note("restored the type of cells", place)
        elif index > test:
            self._note("moved answers back above their tests", place)
        self.chosen[place] = index
        self.written[self._name(place)] = source

    def _in_or_below_their_cell(self, versions: list[int], place: int, test: int) -> list[int]:
        first = next((index for index in versions if self.places[index] == place), None)
        if first is None:
            return []
        return [i for i in versions if self.places[i] == place or first < i < test]

    def _is_stub(self, index: int, place: int) -> bool:
        found = statements(self.cells[index].source)
        asked = self.versions.asked[place]
        return all(s.defined & asked and not self.versions.written_by(s) for s in found)

    def _gather_text(self, place: int, attempts: list[int]) -> str:
        """A written answer may run over several cells, of any type."""
        texts = []
        for index in attempts:
            cell = self.cells[index]
            self.attachments[place] |= cell.get("attachments", {})
            if cell.cell_type == "code" and self.template.cells[place].cell_type != "code":
                texts.append(f"```python\n{cell.source}\n```")
                # It may hold a helper as well.
                if any(statement.binds for statement in statements(cell.source)):
                    continue
            else:
                texts.append(cell.source)
            self.dropped.add(index)
        return "\n\n".join(dict.fromkeys(texts))

    def _unclaimed(self) -> list[int]:
        used = self.dropped | set(self.chosen.values())
        return [index for index in range(len(self.cells)) if index not in used]

    def _next_test(self, place: int) -> int:
        """The index of the first test that follows this place, or the notebook's end."""
        start = self._last_index_before(place)
        tests = (
            index
            for index, found in enumerate(self.places)
            if found is not None and found > place and is_test(self.template.cells[found])
            if index in self.in_order or index > start
        )
        return next(tests, len(self.cells))

    def _last_index_before(self, place: int) -> int:
        return max((index for index, found in self.in_order.items() if found < place), default=-1)

    def _text_around(self, place: int, attempts: list[int], tagged: bool) -> list[int]:
        """The student's own cells that stand where a hand-marked answer belongs."""
        original, start = self.template.cells[place], self._last_index_before(place)
        end = min((i for i, p in self.in_order.items() if p > place), default=len(self.cells))
        own = [index for index in self._unclaimed() if index > start and self.places[index] is None]
        gap = [index for index in own if index < end]
        if original.cell_type == "code":
            given = {"", *(cell.source.strip() for cell in self.template.cells)}
            gap = [index for index in gap if self.cells[index].source.strip() not in given]
            code = [index for index in gap if self.cells[index].cell_type == "code"]
            return [] if attempts else code if code or tagged else gap
        found = [i for i in gap if self.prose.own_lines(self.cells[i])]
        if not found and not attempts and place == self.graded[-1]:
            return [index for index in own if self._may_end_with_an_answer(self.cells[index])]
        return found

    def _may_end_with_an_answer(self, cell: NotebookNode) -> bool:
        """Below the last question, even a formula or a picture may be one."""
        if cell.cell_type == "code":
            return self.prose.has_words(cell, SENTENCE)
        return bool(self.prose.own_lines(cell))

    def _has_prose_elsewhere(self) -> bool:
        answers = {i for place, i in self.chosen.items() if is_answer(self.template.cells[place])}
        for index in {*answers, *self._unclaimed()}:
            cell = self.cells[index]
            least = LONG_REMARK if cell.cell_type == "code" else SENTENCE
            if self.prose.has_words(cell, PARAGRAPH if index in answers else least):
                return True
        return False

    def _raise_doubts(self, place: int) -> None:
        original, name = self.template.cells[place], self._name(place)
        versions = self.versions_at.get(place, [])
        if place in self.not_asked:
            cause = "the lesson has gained exercises since this copy was made, or they were deleted"
        elif is_written(original) and name not in self.written:
            has_prose = self._has_prose_elsewhere()
            cause = "the student's own text may answer a blank question" if has_prose else ""
        elif not is_answer(original):
            cause = ""
        elif versions:
            cause = self._cause_among_versions(place, versions)
        else:
            cause = self._cause_of_absence(place)
        if cause:
            self.doubts.append(Doubt(cause, name))

    def _cause_among_versions(self, place: int, versions: list[int]) -> str:
        if self.versions.distinct((self.cells[index].source for index in versions), place) > 1:
            return "there is another version than the one that was tested"
        asked, others = self.versions.asked[place], set(range(len(self.cells))) - set(versions)
        if any(self.versions.seems_defined(n, self.cells[i].source) for n in asked for i in others):
            return "there is another version than the one that was tested"
        source = self.written[self._name(place)]
        if self.versions.has_stub(source, place):
            return "an answer shares a block with its stub"
        opened = (inner for outer in statements(source) for inner in outer.demonstrated or [outer])
        if asked.isdisjoint(n for s in opened for n in s.binds_afresh):
            return "an answer stands in a block that may not have run"
        return ""

    def _cause_of_absence(self, place: int) -> str:
        """Why an answer that was not found may be there all the same."""
        asked, source = self.versions.asked[place], self.written.get(self._name(place), "")
        texts = [*(cell.source for cell in self.cells), *self.modules.values()]
        if any(self.versions.seems_defined(name, text) for name in asked for text in texts):
            return "an answer is defined in a way that the grader could not follow"
        defined = {name for statement in statements(source) for name in statement.defined}
        if asked and defined - self.versions.names and not asked & bound_names(source):
            return "an answer may have been renamed"
        return ""

    def _note_metadata(self) -> None:
        for cell, place in zip(self.cells, self.places, strict=True):
            origin = cell.metadata.origin
            expected = None if place is None else grade_id(self.template.cells[place])
            if place is not None and expected:
                if origin["grade_id"] != expected or origin["old_schema"]:
                    self._note("restored the metadata of cells", place)
            elif origin["grade_id"]:
                self.notes["ignored unknown cell ids"].append(origin["grade_id"][:40])

    def _assemble(self) -> list[NotebookNode]:
        placed = {*self.dropped, *self.chosen.values(), *chain(*self.before.values())}
        following: dict[int, list[int]] = defaultdict(list)
        place = -1
        for index in range(len(self.cells)):
            place = self.in_order.get(index, place)
            # An earlier version of an answer must not run after the chosen one.
            if index < self.chosen.get(place, -1) and index not in placed:
                self.before[place].append(index)
            elif index not in placed:
                following[place].append(index)
        cells = [self._own(index) for index in following[-1]]
        for place, original in enumerate(self.template.cells):
            cells += map(self._own, sorted(self.before[place]))
            if name := grade_id(original):
                cells.append(copy.deepcopy(original))
                cells[-1].source = self.written.get(name, original.source)
                if original.cell_type == "markdown" and self.attachments[place]:
                    cells[-1].attachments = self.attachments[place]
                if place in self.not_asked:
                    cells[-1].metadata[NOT_ASKED] = True
            cells += map(self._own, following[place])
        return cells

    def _own(self, index: int) -> NotebookNode:
        return NotebookNode({**self.cells[index], "metadata": {}})
