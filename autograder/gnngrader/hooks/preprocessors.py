"""Steps that `configure` adds to stock nbgrader's conversions."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.preprocessors import NbGraderPreprocessor, SaveCells

from gnngrader.core.cells import is_test
from gnngrader.core.files import list_files
from gnngrader.core.halves import PRIVATE_FOLDER
from gnngrader.core.verdicts import CHECK_FAILED
from gnngrader.errors import CourseError
from gnngrader.gradebook.register import make_way


class MakeWay(NbGraderPreprocessor):
    """Runs just before SaveCells, which would refuse new cells and overlook new points."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        names = resources["nbgrader"]
        if SaveCells(config=self.config).enabled:
            with Gradebook(names["db_url"]) as gradebook:
                # nbgrader converts in the course's folder.
                make_way(gradebook, names["assignment"], {names["notebook"]: nb}, Path.cwd())
        return nb, resources


class RefusePrivateFiles(NbGraderPreprocessor):
    """nbgrader releases whatever lies beside a master, and takes it back if this raises."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        folder = Path(resources["metadata"]["path"])
        for path in (folder / file for file in list_files(folder)):
            is_hidden = path.suffix == ".py" and b"gnngrader.testing" in path.read_bytes()
            if is_hidden or path.name == "bench.toml":
                raise CourseError(
                    f"{path} is private, but lies where students would get it. Move it to "
                    f"{PRIVATE_FOLDER}/{folder.name}."
                )
        return nb, resources


class ClearUnusedAttachments(NbGraderPreprocessor):
    """A picture in a solution region or a mark scheme is stored apart from the text that is cut."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        for cell in nb.cells:
            text = f"{cell.source} {unquote(cell.source)}"
            for name in list(cell.get("attachments", {})):
                if not re.search(rf"attachment:{re.escape(name)}(?![\w.-])", text):
                    del cell.attachments[name]
        return nb, resources


class ClearTestTracebacks(NbGraderPreprocessor):
    """A traceback quotes the test, hidden region and all."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        for cell in filter(is_test, nb.cells):
            for output in cell.outputs:
                if output.output_type == "error" and output.ename != CHECK_FAILED:
                    output.traceback = [f"{output.ename}: {output.evalue}"]
        return nb, resources
