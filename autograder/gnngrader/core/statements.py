"""A cell as the statements at its top, each with the names that it gives and takes."""

import ast
import re
import symtable
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from gnngrader.core.syntax import NOT_PYTHON, Definition, compiling, parse, parse_plain

# Two stand-ins for what no name shows: whatever `import *` brings, and where modules are found.
ANY_NAME, SEARCH_PATH = "<any name>", "<search path>"
_BRINGS_ANY_NAME = re.compile(r"\bimport\s*\*|^%run\b")
_CHANGES_SEARCH_PATH = re.compile(r"\bsys\.path\b|^%%(writefile|file)\b")
# These magics only watch the Python that they are given.
_WATCHING_CELL = re.compile(r"^[ \t]*%%(time|timeit|capture|prun)\b.*", re.M)
_WATCHING_LINE = re.compile(r"^([ \t]*)%time[ \t]+", re.M)
_DEMONSTRATION = re.compile(r"if\s+(gnncourse\.)?ready\(")
_ALWAYS_BINDS = Definition | ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign
_STARTS_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_NAMED_IN_HEADER = re.compile(r"^(?:def|class)\s+(\w+)", re.M)


@dataclass(frozen=True)
class Statement:
    # It can run as a cell of its own.
    source: str
    # Its lines in the cell, counted from 0.
    lines: range
    # Equal for two statements that differ only in comments and layout.
    meaning: str
    binds: frozenset[str] = frozenset()
    # Of those names, the functions and classes, each with its body less any placeholders.
    defines: tuple[tuple[str, str], ...] = ()
    # The modules that it imports, outside any function.
    imports: frozenset[str] = frozenset()
    # The names whose objects it alters, as `table[0] = 1` and `table.append(1)` do.
    alters: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    # Those that it reads as it runs, and not only when a function of its is called.
    reads_at_once: frozenset[str] = frozenset()
    # Under `if ready(...):`, the statements that a grader skips.
    demonstrated: tuple["Statement", ...] = ()

    @property
    def defined(self) -> set[str]:
        return {name for name, _ in self.defines}

    @property
    def binds_afresh(self) -> frozenset[str]:
        """The names that it surely sets, whatever they were before."""
        return self.binds - self.reads_at_once


def unwrapped(source: str) -> str:
    """The cell, line for line, without the magics and the margin that leave its meaning alone."""
    return textwrap.dedent(_WATCHING_LINE.sub(r"\1", _WATCHING_CELL.sub("", source)))


# More than a notebook has cells, since each is read several times.
@lru_cache(maxsize=8192)
def statements(source: str) -> tuple[Statement, ...]:
    """A line that is not Python spoils only the statement that it stands in."""
    text = unwrapped(source)
    lines = text.split("\n")
    if tree := parse_plain(text):
        return tuple(_plain_statements(tree.body, lines))
    is_other_language = text.lstrip().startswith("%%")
    found = []
    for span in [range(len(lines))] if is_other_language else _spans(lines):
        piece = "\n".join(lines[span.start : span.stop]).strip()
        tree = parse(piece)
        found.append(_statement(piece, span, tree.body) if tree else _invalid(piece, span))
    return tuple(found)


def bound_names(source: str) -> set[str]:
    return {name for statement in statements(source) for name in statement.binds}


def free_names(source: str) -> set[str]:
    """The names that the cell reads and binds nowhere, so that other cells must provide them."""
    read = {name for statement in statements(source) for name in statement.reads}
    return read - bound_names(source) - {SEARCH_PATH}


def _plain_statements(body: list[ast.stmt], lines: list[str]) -> Iterator[Statement]:
    for node, following in zip(body, [*body[1:], None], strict=False):
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        span = range(first - 1, node.end_lineno or first)
        shares_a_line = node.col_offset > 0 or (following and following.lineno == span.stop)
        source = _unparsed(node) if shares_a_line else "\n".join(lines[span.start : span.stop])
        yield _statement(source, span, [node])


def _unparsed(node: ast.stmt) -> str:
    try:
        return ast.unparse(node)
    except RecursionError:
        return ""


def _spans(lines: list[str]) -> list[range]:
    """Where statements start and end, told from the margin alone."""
    starts, after_decorator = [], False
    for number, line in enumerate(lines):
        if _STARTS_STATEMENT.match(line):
            if not after_decorator:
                starts.append(number)
            after_decorator = line.startswith("@")
    return list(map(range, starts, [*starts[1:], len(lines)]))


def _invalid(source: str, span: range) -> Statement:
    names = _NAMED_IN_HEADER.findall(source)
    return Statement(source, span, source, frozenset(names), tuple((n, source) for n in names))


def _statement(source: str, span: range, body: list[ast.stmt]) -> Statement:
    module = ast.Module(body, [])
    try:
        with compiling():
            scope = symtable.symtable(ast.unparse(module), "cell", "exec")
        statement = Statement(source, span, ast.dump(module), defines=tuple(_defined(module)))
    except NOT_PYTHON:
        return _invalid(source, span)
    outer = list(_outside_definitions(module))
    binds = {s.get_name() for s in scope.get_symbols() if s.is_assigned() or s.is_imported()}
    alters = {name for node in outer if (name := _altered(node))}
    if _BRINGS_ANY_NAME.search(source):
        alters.add(ANY_NAME)
    if _CHANGES_SEARCH_PATH.search(source):
        alters.add(SEARCH_PATH)
    reads_at_once = _read_in(scope, in_functions=False) | alters
    packages = {name.partition(".")[0] for node in ast.walk(module) for name in _imported(node)}
    if packages - sys.stdlib_module_names:
        reads_at_once.add(SEARCH_PATH)
    # A block may not run, and then a name keeps the value that it had.
    if not all(isinstance(node, _ALWAYS_BINDS) for node in body):
        reads_at_once |= binds
    return replace(
        statement,
        binds=frozenset(binds),
        imports=frozenset(name for node in outer for name in _imported(node)),
        alters=frozenset(alters),
        reads=frozenset(reads_at_once | _read_in(scope, in_functions=True)),
        reads_at_once=frozenset(reads_at_once),
        demonstrated=tuple(_demonstrated(body[0], span)) if _DEMONSTRATION.match(source) else (),
    )


def _demonstrated(block: ast.stmt, span: range) -> Iterator[Statement]:
    for node in getattr(block, "body", []):
        statement = _statement(_unparsed(node), span, [node])
        yield from statement.demonstrated or [statement]


def _outside_definitions(tree: ast.AST) -> Iterator[ast.AST]:
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, Definition | ast.Lambda):
            waiting += reversed(list(ast.iter_child_nodes(node)))


def _read_in(scope: symtable.SymbolTable, *, in_functions: bool) -> set[str]:
    is_top = scope.get_type() == "module"
    used = (symbol for symbol in scope.get_symbols() if symbol.is_referenced())
    names = {symbol.get_name() for symbol in used if is_top or symbol.is_global()}
    for inner in scope.get_children():
        # A class's body and a comprehension run at once. The latter's parameter is named ".0".
        if in_functions or inner.get_type() == "class" or ".0" in inner.get_identifiers():
            names |= _read_in(inner, in_functions=in_functions)
    return names


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module or ""] if isinstance(node, ast.ImportFrom) else []


def _altered(node: ast.AST) -> str | None:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        target = node.value.func
    elif isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", None), ast.Store):
        target = node
    else:
        return None
    owner = target
    while isinstance(owner, ast.Attribute | ast.Subscript):
        owner = owner.value
    return owner.id if isinstance(owner, ast.Name) and owner is not target else None


def _defined(module: ast.Module) -> Iterator[tuple[str, str]]:
    for node in _outside_definitions(module):
        if isinstance(node, Definition):
            yield node.name, _substance(node)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            names = (target.id for target in node.targets if isinstance(target, ast.Name))
            yield from ((name, ast.dump(node.value)) for name in names)


def _substance(node: ast.stmt) -> str:
    """Empty for a placeholder, and for a definition that holds nothing else."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return "".join(map(_substance, node.body))
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return ""
        case ast.Raise(ast.Call(ast.Name("NotImplementedError")) | ast.Name("NotImplementedError")):
            return ""
    return ast.dump(node)
