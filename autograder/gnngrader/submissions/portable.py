"""Making a cell that was written on the student's machine runnable on the grader's."""

import re

_INSTALL = re.compile(
    r"^([ \t]*)[!%][ \t]*(?:sudo +)?(?:(?:python[\d.]*|\{sys\.executable\}) +-m +)?"
    r"(?:pip[\d.]*|conda|mamba|micromamba|uv|apt|apt-get)\b(?:.*\\\n)*.*",
    re.M,
)
# Only at the margin: an indented import is most likely a deliberate test for Colab.
_COLAB_NAMES = re.compile(r"^from +google\.colab\S* +import +([\w, ]+)", re.M)
_COLAB_MODULE = re.compile(r"^import +google\.colab\S*(?: +as +(\w+))?", re.M)
_STAND_IN = '__import__("unittest.mock").mock.MagicMock()'


def portable(source: str) -> str:
    """The source with installs doing nothing, and with Colab's modules as inert stand-ins."""
    source = _INSTALL.sub(r"\1pass", source)
    source = _COLAB_MODULE.sub(lambda found: f"{found[1] or 'google'} = {_STAND_IN}", source)
    return _COLAB_NAMES.sub(_assign_stand_ins, source)


def _assign_stand_ins(found: re.Match[str]) -> str:
    names = [name.split()[-1] for name in found[1].split(",") if name.strip()]
    return " = ".join([*names, _STAND_IN]) + " "
