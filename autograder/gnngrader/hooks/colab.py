"""The nbgrader preprocessor that makes a released notebook work on Colab."""

import re
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

from nbformat import NotebookNode, v4
from nbgrader.preprocessors import NbGraderPreprocessor
from traitlets import CUnicode

from gnngrader.core.names import BUNDLE_FILE, HELPER
from gnngrader.errors import CourseError

INSTALL_ID, LINK_ID = "colab-install", "colab-link"
_IMPORTS_HELPER = re.compile(r"^\s*(from|import( .*,)?) +gnncourse\b", re.M)
_ON_GITHUB = re.compile(r"https://github\.com/([^/\s]+/[^/\s]+)/(?:tree|blob|raw)/([^?#]+?)/?$")


class Colab(NbGraderPreprocessor):
    """Puts the helper's installer, and a link to Colab, before a lesson that imports the helper."""

    notebooks = CUnicode(help="The GitHub folder that has the contents of release/.").tag(
        config=True
    )
    bundle = CUnicode(
        help=f"The bundle's address, or its path on Colab. Default: {BUNDLE_FILE} in that folder."
    ).tag(config=True)

    def __init__(self, **options: Any) -> None:
        # Refused here, since nbgrader deletes a release whose conversion fails.
        super().__init__(**options)
        if unknown := sorted(set(self.config.Colab) - set(self.trait_names(config=True))):
            raise CourseError(f"There is no c.Colab.{unknown[0]}: set `notebooks` or `bundle`.")
        if self.notebooks and not _ON_GITHUB.fullmatch(self.notebooks):
            raise CourseError(
                f"c.Colab.notebooks is {self.notebooks!r}, but must have the form "
                "https://github.com/OWNER/REPOSITORY/tree/BRANCH/FOLDER."
            )
        if self.bundle and not self.bundle.startswith(("https://", "http://", "file://", "/")):
            raise CourseError(
                f"c.Colab.bundle is {self.bundle!r}, but must be a web address or an absolute path."
            )

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        code = (cell.source for cell in nb.cells if cell.cell_type == "code")
        if not any(map(_IMPORTS_HELPER.search, code)):
            return nb, resources
        added = [self._installer(resources["nbgrader"]["assignment"])]
        if self.notebooks:
            added.append(self._link(resources["nbgrader"]))
        # A master may have been made from a release.
        own = [cell for cell in nb.cells if cell.get("id") not in (INSTALL_ID, LINK_ID)]
        nb.cells = added + own
        # Cells have had ids since format 4.5.
        for cell in added if nb.nbformat_minor < 5 else []:
            del cell["id"]
        return nb, resources

    def _installer(self, lesson: str) -> NotebookNode:
        location = self.bundle or self.notebooks and f"{self.notebooks.rstrip('/')}/{BUNDLE_FILE}"
        if found := _ON_GITHUB.fullmatch(location):
            # The address that a browser shows is that of a page about the file.
            location = f"https://github.com/{found[1]}/raw/{found[2]}"
        text = Path(__file__).with_name("colab_cell.txt").read_text("utf-8")
        source = Template(text).substitute(
            bundle=BUNDLE_FILE, helper=HELPER, location=repr(location), lesson=repr(lesson)
        )
        folded = {"cellView": "form", "jupyter": {"source_hidden": True}}
        return v4.new_code_cell(source.rstrip(), id=INSTALL_ID, metadata=folded)

    def _link(self, names: dict[str, str]) -> NotebookNode:
        folder = _ON_GITHUB.sub(r"\1/blob/\2", self.notebooks)
        path = quote(f"{folder}/{names['assignment']}/{names['notebook']}.ipynb", safe="/%")
        text = (
            f"[Open in Colab](https://colab.research.google.com/github/{path}). "
            "There, choose **File → Save a copy in Drive** to keep your work."
        )
        return v4.new_markdown_cell(text, id=LINK_ID)
