"""The course's secret, and the seed that each lesson's hidden checks derive from it."""

import hmac
import os
import secrets
from pathlib import Path

SECRET_FILE = ".gnncourse-secret"
SEED_VARIABLE = "GNNCOURSE_SEED"
_PUBLIC_SEED = 0


def create_secret(root: Path) -> None:
    path = root / SECRET_FILE
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(secrets.token_hex(32) + "\n", encoding="ascii")


def lesson_seed(root: Path, lesson: str) -> int:
    """Student code may see this number; it reveals neither the secret nor another lesson's."""
    path = root / SECRET_FILE
    if not path.exists():
        return _PUBLIC_SEED
    digest = hmac.digest(path.read_bytes().strip(), lesson.encode(), "sha256")
    return int.from_bytes(digest[:4])


def current_seed() -> int:
    return int(os.environ.get(SEED_VARIABLE, _PUBLIC_SEED))
