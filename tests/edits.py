"""Ordinary things that a student does to a notebook whose answers are right."""

import ast
import copy
import json
import textwrap
from dataclasses import dataclass, field

from nbformat import NotebookNode, v4
from nbgrader.utils import is_solution

from gnngrader.authoring.samples import with_answers
from gnngrader.core.cells import answers, grade_id, is_written

PROSE = "A model-written answer, which is long enough to count as a sentence."
SCRATCH = [
    "import a_plotting_library_that_only_the_student_has",
    "print(example.x, cora.num_nodes)",
    "out = result_of_a_deleted_cell.shape",
    "x = torch.randn(4, 3)\nprint(x.sum(0))",
    "!pip install a-package",
    "%matplotlib inline",
    "%timeit -n1 -r1 sum(range(9))",
    "torch.zeros?",
    "assert 1 + 1 == 3, 'still to do'",
    "todo: ask about this in class",
    "edge_index = torch.tensor([[0, 1], [1, 0]]); n = 2",
    "F = 0.5",
    "from google.colab import drive\ndrive.mount('/content/drive')",
    "# print(x.shape)",
]


@dataclass
class Work:
    notebook: NotebookNode
    stubs: dict[str, str]
    # The ids of the cells that hold nothing of the student's.
    given: set[str]
    name: str
    is_last_edit: bool = False
    folder: str = ""
    modules: dict[str, str] = field(default_factory=dict)

    @property
    def cells(self):
        return self.notebook.cells

    def files(self):
        texts = {self.name: json.dumps(self.notebook), **self.modules}
        return {self.folder + name: text.encode() for name, text in texts.items()}

    def holding(self, name):
        """The cells that define this answer."""
        headers = (f"def {name}(", f"class {name}(", f"class {name}:")
        found = [c for c in self.cells if c.cell_type == "code" and c.source != self.stubs[name]]
        return [cell for cell in found if any(header in cell.source for header in headers)]

    def index(self, cell):
        return next(index for index, each in enumerate(self.cells) if each is cell)

    def put_anywhere(self, rng, cell):
        self.cells.insert(rng.randrange(len(self.cells) + 1), cell)


def _an_answer(work, rng):
    name = rng.choice(sorted(work.stubs))
    return name, rng.choice(work.holding(name))


def _body(cell):
    """A cell magic must be the first line, so a student takes it out before adding above it."""
    return cell.source.partition("\n")[2] if cell.source.startswith("%%") else cell.source


def _leave_behind(work, rng, cell):
    """What is left where an answer was cut out."""
    if grade_id(cell) in work.stubs and rng.random() < 0.7:
        stub = work.stubs[grade_id(cell)]
        cell.source = rng.choice([stub, stub.replace("raise NotImplementedError()", "pass"), ""])
    else:
        del work.cells[work.index(cell)]


def move(work, rng):
    _, cell = _an_answer(work, rng)
    work.put_anywhere(rng, work.cells.pop(work.index(cell)))


def merge_with_next(work, rng):
    _, cell = _an_answer(work, rng)
    later = [each for each in work.cells[work.index(cell) + 1 :] if each.cell_type == "code"]
    for each in later[: rng.randint(1, 3)]:
        cell.source += f"\n\n{_body(each)}"
        del work.cells[work.index(each)]


def merge_answers(work, rng):
    names = rng.sample(sorted(work.stubs), rng.randint(2, len(work.stubs)))
    cells = [c for c in work.cells if any(c is h for name in names for h in work.holding(name))]
    merged = v4.new_code_cell("\n\n".join(map(_body, cells)))
    for cell in cells:
        _leave_behind(work, rng, cell)
    work.put_anywhere(rng, merged)


def split(work, rng):
    """Between two statements, at the top of the cell or of a definition."""
    _, cell = _an_answer(work, rng)
    try:
        tree = ast.parse(cell.source)
    except SyntaxError:
        return
    holders = [tree, *(node for node in tree.body if hasattr(node, "decorator_list"))]
    starts = [n for holder in holders for n in holder.body[1:] if n.col_offset in (0, 4)]
    inside = [n for n in starts if n.col_offset]
    # The halves of a definition stay together, so later edits leave both alone.
    if starts := [node for node in starts if node not in inside or work.is_last_edit]:
        node, lines = rng.choice(starts), cell.source.split("\n")
        at = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1
        second = copy.deepcopy(cell) if rng.random() < 0.5 else v4.new_code_cell()
        cell.source, second.source = "\n".join(lines[:at]), "\n".join(lines[at:])
        work.cells.insert(work.index(cell) + 1, second)


def copy_a_cell(work, rng):
    work.put_anywhere(rng, copy.deepcopy(rng.choice([c for c in work.cells if grade_id(c)])))


def copy_a_stub(work, rng):
    work.put_anywhere(rng, v4.new_code_cell(rng.choice(sorted(work.stubs.values()))))


def retype(work, rng):
    _, cell = _an_answer(work, rng)
    retyped = v4.new_code_cell(cell.source)
    if rng.random() < 0.5:
        work.cells.insert(work.index(cell) + rng.randint(0, 1), retyped)
    else:
        work.put_anywhere(rng, retyped)
    _leave_behind(work, rng, cell)


def wrap_in_a_magic(work, rng):
    _, cell = _an_answer(work, rng)
    cell.source = f"{rng.choice(['%%time', '%%capture', '%%capture out'])}\n{_body(cell)}"


def wrap_in_a_block(work, rng):
    _, cell = _an_answer(work, rng)
    if "\ntodo" not in f"\n{cell.source}":
        header = rng.choice(["if True:", 'if __name__ == "__main__":', "if ready():"])
        cell.source = f"{header}\n{textwrap.indent(_body(cell), '    ')}"


def add_scratch_cell(work, rng):
    work.put_anywhere(rng, v4.new_code_cell(rng.choice(SCRATCH)))


def add_scratch_beside_answer(work, rng):
    _, cell = _an_answer(work, rng)
    parts = [rng.choice(SCRATCH), _body(cell)]
    cell.source = "\n".join(rng.sample(parts, 2))


def use_a_helper(work, rng):
    """The answer gets a decorator, which stands in another cell or in a module."""
    name, cell = _an_answer(work, rng)
    helper = f"keep_{rng.randrange(10**6)}"
    definition = f"def {helper}(answer):\n    return answer"
    lines = cell.source.split("\n")
    headers = (f"def {name}(", f"class {name}(", f"class {name}:")
    at = next(n for n, line in enumerate(lines) if line.lstrip().startswith(headers))
    lines.insert(at, lines[at][: -len(lines[at].lstrip())] + f"@{helper}")
    cell.source = "\n".join(lines)
    if rng.random() < 0.4:
        work.modules[f"{helper}{rng.choice(['', '-1'])}.py"] = definition
        definition = f"from {helper} import {helper}"
    work.put_anywhere(rng, v4.new_code_cell(definition))


def answer_below_the_question(work, rng):
    for cell in [cell for cell in work.cells if is_written(cell) and cell.source == PROSE]:
        cell.source = "YOUR ANSWER HERE"
        new = [v4.new_markdown_cell(PROSE), v4.new_raw_cell(PROSE), v4.new_code_cell(f"# {PROSE}")]
        work.cells.insert(rng.choice([work.index(cell) + 1, len(work.cells)]), rng.choice(new))


def delete_a_given_cell(work, rng):
    holding = [cell for name in work.stubs for cell in work.holding(name)]
    given = [c for c in work.cells if c.id in work.given and not any(c is h for h in holding)]
    del work.cells[work.index(rng.choice(given))]


def strip_metadata(work, rng):
    for cell in work.cells:
        cell.metadata = NotebookNode()


def rename(work, rng):
    stem = work.name.partition(".")[0]
    work.name = rng.choice(["Copy of {}.ipynb", "{} (1).ipynb", "{}.ipynb.json"]).format(stem)


def nest_in_a_folder(work, rng):
    work.folder = rng.choice(["hw/", "Downloads/week 2/", f"{work.name}/"])


EDITS = [
    move, merge_with_next, merge_answers, split, copy_a_cell, copy_a_stub, retype, wrap_in_a_magic,
    wrap_in_a_block, add_scratch_cell, add_scratch_beside_answer, use_a_helper,
    answer_below_the_question, delete_a_given_cell, rename, nest_in_a_folder,
]  # fmt: skip


def edited(lesson, release, right, rng):
    """A submission's files, and the edits that made it. `right` lists each answer's versions."""
    notebook = with_answers(release, {name: rng.choice(found) for name, found in right.items()})
    for cell in filter(is_written, notebook.cells):
        cell.source = PROSE
    stubs = {name: cell.source for name, cell in answers(release).items()}
    given = {cell.id for cell in release.cells if not is_solution(cell)}
    work = Work(notebook, stubs, given, f"{lesson}.ipynb")
    edits = rng.choices(EDITS, k=rng.randint(1, 6))
    for number, edit in enumerate(edits, start=1):
        work.is_last_edit = number == len(edits)
        edit(work, rng)
    if rng.random() < 0.1:
        edits.append(strip_metadata)
        strip_metadata(work, rng)
    return work.files(), [edit.__name__ for edit in edits]
