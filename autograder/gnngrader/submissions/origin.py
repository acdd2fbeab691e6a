"""Where a submission came from, as `collect` recorded it."""

import json
from dataclasses import dataclass
from pathlib import Path

ORIGIN_FILE = ".collected-v1.json"


@dataclass(frozen=True)
class Origin:
    """What the download said of the work in a folder."""

    system: str = ""
    key: str = ""
    # Of the files as they came, so that an instructor's later repair is not undone.
    digest: str = ""
    order: int = 0
    late: bool = False


# Stands for a record that cannot be read. The next `collect` replaces it.
DAMAGED = Origin(system="unknown")


def origin_of(folder: Path) -> Origin:
    path = folder / ORIGIN_FILE
    try:
        return Origin(**json.loads(path.read_bytes())) if path.exists() else Origin()
    except (TypeError, ValueError, OSError):
        return DAMAGED
