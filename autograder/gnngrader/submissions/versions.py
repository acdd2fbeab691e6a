"""The versions of each answer in a student's code, wherever they stand and however wrapped."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from nbformat import NotebookNode
from nbgrader.utils import is_solution

from gnngrader.core.statements import Statement, statements, unwrapped
from gnngrader.core.syntax import definitions, parse
from gnngrader.submissions.portable import portable

# A cell, and its place in the template or None for one of the student's own.
Placed = tuple[NotebookNode, int | None]


class Versions:
    def __init__(self, template: NotebookNode, own_modules: Collection[str]) -> None:
        code = {p: cell for p, cell in enumerate(template.cells) if cell.cell_type == "code"}
        self.own_modules = own_modules
        # By place, the functions and classes that each answer cell asks for.
        self.asked = {p: set(definitions(c.source)) for p, c in code.items() if is_solution(c)}
        self.names = set[str]().union(*self.asked.values())
        given = [statement for cell in code.values() for statement in statements(cell.source)]
        self.given = {statement.meaning for statement in given}
        self.stubs = {definition for statement in given for definition in statement.defines}
        # An answer that is one definition can be cut out of a cell. A longer one moves whole.
        self.separable = {
            name
            for place, names in self.asked.items()
            if len(statements(code[place].source)) == 1
            for name in names
        }

    def written_by(self, statement: Statement) -> set[str]:
        """The answers that this statement gives, not counting stubs."""
        if statement.meaning in self.given:
            return set()
        written = {n for n, body in statement.defines if body and (n, body) not in self.stubs}
        if any(module.partition(".")[0] in self.own_modules for module in statement.imports):
            written |= statement.binds
        return written & self.names

    def written_in(self, source: str) -> set[str]:
        if not any(name in source for name in self.names):
            return set()
        return {name for statement in statements(source) for name in self.written_by(statement)}

    def answers(self, source: str, place: int) -> bool:
        """Whether this code is a written version of what the place asks for."""
        asked = self.asked.get(place, set())
        if not asked & self.written_in(source):
            return False
        return asked <= {name for statement in statements(source) for name in statement.binds}

    def distinct(self, sources: Iterable[str], place: int) -> int:
        """How many different versions of its answer the sources hold."""
        found = [statement for source in sources for statement in statements(source)]
        return max(
            (len({s.meaning for s in found if n in self.written_by(s)}) for n in self.asked[place]),
            default=0,
        )

    def has_stub(self, source: str, place: int) -> bool:
        defined = (each for statement in statements(source) for each in statement.defines)
        asked = self.asked[place]
        return any(n in asked and (not body or (n, body) in self.stubs) for n, body in defined)

    def seems_defined(self, name: str, text: str) -> bool:
        """A last net, for forms that `written_by` does not follow."""
        forms = [
            rf"(def|class)\s+{name}\b",
            rf"{name}\s*=[^=]",
            rf"(from|import)\s[^#\n]*\b{name}\b(?! as )",
        ]
        sign = re.compile(rf"^[ \t>`]*({'|'.join(forms)})", re.M)
        return name in text and any(
            sign.search(statement.source)
            and statement.meaning not in self.given
            and (name not in statement.defined or name in self.written_by(statement))
            for statement in statements(text)
        )

    def one_to_a_cell(self, cells: Sequence[Placed]) -> list[Placed]:
        """The cells, cut and joined so that each holds at most one answer, whole."""
        joined = list(self._joined(cells))
        code = (cell.source for cell, _ in joined if cell.cell_type == "code")
        answered = set[str]().union(*map(self.written_in, code)) & self.separable
        return [piece for cell, place in joined for piece in self._cut(cell, place, answered)]

    def _joined(self, cells: Sequence[Placed]) -> Iterator[Placed]:
        """A cell that was split inside a definition leaves its second half indented."""
        runs: list[list[Placed]] = []
        for cell, place in cells:
            is_indented = cell.source.lstrip("\n").startswith(("  ", "\t"))
            if runs and is_indented and cell.cell_type == runs[-1][0][0].cell_type == "code":
                runs[-1].append((cell, place))
            else:
                runs.append([(cell, place)])
        for run in runs:
            whole = "\n".join(cell.source for cell, _ in run)
            if len(run) > 1 and self._continues(run[0][0].source, whole):
                yield _with_source(run[0][0], whole), run[0][1]
            else:
                yield from run

    def _continues(self, start: str, whole: str) -> bool:
        before, after = statements(start), statements(whole)
        if not before or len(after) < len(before) or not parse(after[len(before) - 1].source):
            return False
        continued = after[len(before) - 1]
        # Indented scratch work that uses a class cannot be part of that class.
        return bool(self.written_by(continued) - continued.reads_at_once)

    def _cut(self, cell: NotebookNode, place: int | None, answered: set[str]) -> Iterator[Placed]:
        if cell.cell_type != "code" or not any(name in cell.source for name in self.separable):
            yield cell, place
            return
        source = portable(cell.source)
        holding = [s for s in statements(source) if s.defined & self.separable]
        # A stub never beats an answer, so it goes.
        stubs = {s for s in holding if s.defined <= answered and not self.written_by(s)}
        kept = (statement for statement in holding if statement not in stubs)
        groups = [(names, list(group)) for names, group in groupby(kept, lambda s: s.defined)]
        is_only_a_stub = len(statements(source)) == 1 and place in self.asked
        if len(groups) < 2 and (not stubs or is_only_a_stub):
            yield cell, place
            return
        lines, omitted = unwrapped(source).split("\n"), {n for s in stubs for n in s.lines}
        # A definition takes along what stands above it.
        ends = [group[-1].lines.stop for _, group in groups[:-1]] + [len(lines)]
        asked = self.asked.get(-1 if place is None else place, set())
        at_home = [number for number, (names, _) in enumerate(groups) if names & asked]
        home = at_home[-1] if at_home else 0
        for number, span in enumerate(map(range, [0, *ends], ends)):
            text = "\n".join(lines[n] for n in span if n not in omitted).strip("\n")
            piece = _with_source(cell, text)
            if number != home:
                piece.metadata = NotebookNode(origin=_NO_ORIGIN)
            yield piece, place if number == home else None


_NO_ORIGIN = {"grade_id": "", "checksum": "", "id": "", "old_schema": False, "passed": False}


def _with_source(cell: NotebookNode, source: str) -> NotebookNode:
    return NotebookNode({**cell, "source": source})
