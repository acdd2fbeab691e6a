"""A cell's Python, read without running it."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from IPython.core.inputtransformer2 import TransformerManager

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# RuntimeError covers code that is nested too deeply, and more magics than IPython accepts.
NOT_PYTHON = (SyntaxError, ValueError, RuntimeError, MemoryError)
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def compiling() -> Iterator[None]:
    """Neither `catch_warnings` nor Python 3.11's parser is safe between threads."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        yield


@lru_cache(maxsize=1024)
def parse_plain(source: str) -> ast.Module | None:
    """The syntax tree of code without IPython's additions; None if it is invalid."""
    try:
        with compiling():
            return ast.parse(source)
    except NOT_PYTHON:
        return None


@lru_cache(maxsize=1024)
def parse(source: str) -> ast.Module | None:
    """The cell's syntax tree, with IPython's magics turned into calls; None if it is invalid."""
    try:
        with compiling():
            return parse_plain(source) or ast.parse(TransformerManager().transform_cell(source))
    except NOT_PYTHON:
        return None


def definitions(source: str) -> list[str]:
    """The functions and classes at the top of the cell."""
    tree = parse(source)
    return [node.name for node in tree.body if isinstance(node, Definition)] if tree else []


def imported_modules(source: str) -> list[str]:
    """What the cell imports at its top. `from a import b` gives a.b too, as b may be a module."""
    tree, modules = parse(source), []
    for node in tree.body if tree else []:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return modules


def without_magics(source: str) -> str:
    """For running outside IPython: a line such as `%matplotlib inline` does nothing."""
    return source if parse_plain(source) else re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", source)


def meaning(source: str) -> str:
    """Equal for two cells that differ only in comments and layout."""
    try:
        return ast.dump(tree) if (tree := parse(source)) else source
    except RecursionError:
        return source
