"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """A kill or a full disk leaves the old file as it was."""
    if path.exists() and not path.is_file():
        # Such as /dev/stdout, which cannot be replaced.
        path.write_bytes(content)
        return
    target = path.resolve()
    partial = target.with_name(f".gnncourse-{uuid.uuid4().hex}")
    try:
        partial.write_bytes(content)
        if target.exists():
            shutil.copymode(target, partial)
        os.replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
