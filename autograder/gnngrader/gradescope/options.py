"""What the instructor chooses when making the zip."""

from dataclasses import dataclass

OPTIONS_FILE = "options.json"


@dataclass(frozen=True)
class Options:
    visibility: str = "visible"
    # Gradescope's default timeout.
    minutes: int = 10
