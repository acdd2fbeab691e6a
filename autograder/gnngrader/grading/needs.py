"""A notebook cut down to what its answers need: a statement at a time, each after those it uses.

A student's kernel has run its cells in any order, demonstrations included, and has kept every
definition that ran before an error. This comes close to that state.
"""

import builtins
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from nbformat import NotebookNode
from nbgrader.utils import is_solution

from gnngrader.core.cells import grade_id, is_test
from gnngrader.core.statements import ANY_NAME, SEARCH_PATH, Statement, bound_names, statements

_BUILT_IN = {*dir(builtins), "get_ipython", "display", "In", "Out"}


@dataclass(frozen=True)
class Step:
    """Code to run, and the index of the code cell that it comes from."""

    source: str
    cell: int


@dataclass(frozen=True)
class Need:
    """What one answer rests on."""

    steps: set[Step]
    # Names that nothing binds, and names that other code of the student's binds or alters too.
    unbound: set[str]
    ambiguous: set[str]


class Needs:
    """A `position` counts the statements in `self.all`."""

    def __init__(
        self, cells: Sequence[NotebookNode], sources: Sequence[str], template: NotebookNode
    ) -> None:
        self.cells, self.sources = cells, sources
        released = [cell for cell in template.cells if cell.cell_type == "code"]
        self.asked = {grade_id(c): bound_names(c.source) for c in released if is_solution(c)}
        self.exercises = set[str]().union(*self.asked.values())
        fixed = {cell.source for cell in released if not is_solution(cell)}
        self.is_fixed = [not is_solution(cell) and cell.source in fixed for cell in cells]
        given = (s for source in fixed for s in statements(source) if not s.demonstrated)
        self.taken = _BUILT_IN.union(*(statement.binds for statement in given))

        self.all: list[tuple[Statement, int]] = []
        # Where each cell's statements start.
        self.starts: list[int] = []
        # By name, the positions that bind or alter it. A demonstration is a last resort.
        self.givers: dict[str, list[int]] = defaultdict(list)
        self.demonstrations: dict[str, list[int]] = defaultdict(list)
        self._index_statements()
        self.starts.append(len(self.all))

    def _index_statements(self) -> None:
        everything = (s for source in self.sources for s in statements(source))
        modules = {name for s in everything if s.imports for name in s.binds}
        for index, source in enumerate(self.sources):
            self.starts.append(len(self.all))
            for outer in statements(source):
                if not self.is_fixed[index]:
                    for statement in outer.demonstrated or [outer]:
                        self._add(statement, index, self.givers, modules)
                else:
                    # Not the loops and calls, which train and draw.
                    for statement in (s for s in outer.demonstrated if s.binds_afresh):
                        self._add(statement, index, self.demonstrations, modules)

    def _add(
        self, statement: Statement, cell: int, table: dict[str, list[int]], modules: set[str]
    ) -> None:
        # `math = 3` and `torch.zeros = None` are what the answers must be spared.
        deliberate = statement.binds if statement.imports else statement.defined
        binds = (statement.binds - self.taken) | deliberate
        if not is_solution(self.cells[cell]):
            binds -= self.exercises
        for name in binds | (statement.alters - self.taken - modules):
            table[name].append(len(self.all))
        self.all.append((statement, cell))

    def steps(self) -> list[Step]:
        steps: list[Step] = []
        done: set[int] = set()
        for index, source in enumerate(self.sources):
            if is_solution(self.cells[index]) or is_test(self.cells[index]):
                needed, _ = self._closure(index, skip=done, also=self._beside_the_answer(index))
                steps += map(self._step, self._in_order(needed, done))
            if self.is_fixed[index]:
                steps.append(Step(source, index))
        return steps

    def as_written(self) -> list[Step]:
        """What `steps` gives for a notebook that has nothing to leave out or to move."""
        steps: list[Step] = []
        for index, source in enumerate(self.sources):
            pieces = [source] if self.is_fixed[index] else [s.source for s in statements(source)]
            steps += (Step(piece, index) for piece in pieces)
        return steps

    def of(self, answer: int) -> Need:
        needed, names = self._closure(answer, skip=set(), also=[])
        known = self.taken | {SEARCH_PATH, *self.givers, *self.demonstrations}
        ambiguous = {name for name in names - self.exercises if self._has_rival(name, needed)}
        return Need(set(map(self._step, needed)), names - known, ambiguous)

    def _has_rival(self, name: str, needed: set[int]) -> bool:
        givers = self.givers.get(name, []) if name != SEARCH_PATH else []
        used = {self.all[position][0].meaning for position in givers if position in needed}
        others = (self.all[position][0] for position in givers if position not in needed)
        # `from torch import nn` comes in many spellings.
        is_lessons = name in self.taken
        return any(s.meaning not in used and not (s.imports and is_lessons) for s in others)

    def _beside_the_answer(self, index: int) -> list[int]:
        """The rest of its cell, which may play a part, unless it harms the lesson's names."""
        own = range(self.starts[index], self.starts[index + 1])
        return [p for p in own if not (self.all[p][0].binds | self.all[p][0].alters) & self.taken]

    def _step(self, position: int) -> Step:
        statement, cell = self.all[position]
        return Step(statement.source, cell)

    def _closure(self, index: int, skip: set[int], also: list[int]) -> tuple[set[int], set[str]]:
        """The statements that an answer or a test needs, and the names that they read."""
        tests = (i for i in range(index, len(self.cells)) if is_test(self.cells[i]))
        tested_at = self.starts[next(tests, len(self.cells))]
        if is_test(self.cells[index]):
            waiting, wanted = [], {n for s in statements(self.sources[index]) for n in s.reads}
        else:
            wanted = self.asked[grade_id(self.cells[index])]
            own = range(self.starts[index], self.starts[index + 1])
            waiting = [p for p in own if self.all[p][0].binds & wanted] or list(own)
        waiting += [*also, *self._givers_of(wanted, tested_at)]
        needed, names = set[int](), set[str]()
        while waiting:
            if (position := waiting.pop()) not in needed and position not in skip:
                needed.add(position)
                statement = self.all[position][0]
                names |= statement.reads
                waiting += self._givers_of(statement.reads_at_once, position)
                for name in statement.reads - statement.reads_at_once:
                    waiting += self._givers_of([name], self._seen_from(name, position, tested_at))
        return needed, names

    def _seen_from(self, name: str, position: int, tested_at: int) -> int:
        """A function's own cell comes first, as when the student runs that cell again."""
        cell, givers = self.all[position][1], self.givers.get(name, [])
        start, end = self.starts[cell], self.starts[cell + 1]
        is_in_its_cell = bisect_left(givers, start) < bisect_left(givers, end)
        return end if is_in_its_cell and name not in self.exercises else tested_at

    def _givers_of(self, names: Iterable[str], position: int) -> Iterator[int]:
        """For each name, the statement that gave it last before `position`, or else later."""
        for name in sorted(names):
            givers = self.givers.get(name)
            if not givers and name not in self.taken and name != SEARCH_PATH:
                givers = self.demonstrations.get(name) or self.givers.get(ANY_NAME)
            if givers:
                earlier = bisect_left(givers, position)
                yield givers[earlier - 1] if earlier else givers[-1]

    def _in_order(self, needed: set[int], done: set[int]) -> Iterator[int]:
        """The notebook's order, except that a statement waits for those that it reads at once."""
        waiting = [(position, False) for position in sorted(needed, reverse=True)]
        while waiting:
            position, is_ready = waiting.pop()
            if is_ready:
                yield position
            elif position not in done:
                done.add(position)
                statement = self.all[position][0]
                # `x += 1` reads an earlier x, and never waits for a later one.
                names = statement.reads_at_once - statement.binds
                waiting.append((position, True))
                waiting += ((giver, False) for giver in self._givers_of(names, position))
