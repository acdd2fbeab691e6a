"""Short names for the code and the data behind a result, which change when those do."""

import ast
import hashlib
import importlib
import inspect
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
import torch_geometric
from nbformat import NotebookNode
from torch_geometric.data import Data

from gnngrader.core.cells import is_test

_PACKAGE = "gnngrader.reproduce"
_HELPERS = ("gnncourse._training", "gnncourse.data", "gnncourse.generators")
# These compute nothing, or only what `of_data` covers.
_NEUTRAL = {f"{_PACKAGE}.{name}" for name in ("experiment", "datasets", "files")}


def digest(parts: Iterable[Any]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part.encode() + b"\0" if isinstance(part, str) else part)
    # The letter keeps a spreadsheet from reading 12e345 as a number.
    return "x" + total.hexdigest()[:10]


def of_code(master: NotebookNode, experiment: ModuleType) -> str:
    """Covers the lesson, the experiment and the libraries, but no comment, docstring or figure."""
    cells = [c.source for c in master.cells if c.cell_type == "code" and not is_test(c)]
    own = Path(str(experiment.__file__)).read_text(encoding="utf-8")
    # The name only sets its place in the digest, which stored results depend on.
    modules = {f"{_PACKAGE}.experiments": own} | _with_imports([*_imported(own), *_HELPERS])
    sources = [*cells, *(modules[name] for name in sorted(modules))]
    versions = [str(torch.__version__).partition("+")[0], torch_geometric.__version__]
    return digest([*filter(None, map(_effective, sources)), *versions])


def of_data(data: Any) -> str:
    return digest(_contents(data))


def _with_imports(names: list[str]) -> dict[str, str]:
    """The source of these modules, and of those in this package that they import."""
    sources: dict[str, str] = {}
    while names:
        name = names.pop()
        if name in sources or name in _NEUTRAL:
            continue
        module = importlib.import_module(name)
        sources[name] = inspect.getsource(module)
        names += _imported(sources[name])
    return sources


def _imported(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith(_PACKAGE):
            origin = importlib.import_module(str(node.module))
            for alias in node.names:
                value = getattr(origin, alias.name, None)
                yield (value if inspect.ismodule(value) else origin).__name__


def _effective(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_idle(statement)]
    return ast.unparse(tree)


def _is_idle(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return ast.unparse(statement.test).startswith("ready(") and not statement.orelse
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _contents(data: Any) -> Iterator[Any]:
    if isinstance(data, torch.Tensor):
        data = data.detach().to_dense().numpy()
    if isinstance(data, np.ndarray):
        yield str(data.shape)
        yield np.ascontiguousarray(data).data
    elif isinstance(data, str | int | float):
        yield str(data)
    elif isinstance(data, Data | Mapping):
        yield from _contents([data[name] for name in sorted(data.keys())])
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _contents(item)
    elif hasattr(data, "__dataclass_fields__"):
        yield from _contents(vars(data))
