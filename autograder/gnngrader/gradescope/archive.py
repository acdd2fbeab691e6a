"""The zip to upload: the lesson, the course's settings and secret, and this very grader."""

import io
import json
import re
import sys
from dataclasses import asdict
from importlib.metadata import requires, version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from gnngrader.course import Course
from gnngrader.files import write_whole
from gnngrader.gradescope.options import OPTIONS_FILE, Options
from gnngrader.grading.collect import list_files
from gnngrader.packages import PACKAGES, package_files, package_folder
from gnngrader.seeds import SECRET_FILE
from gnngrader.settings import CONFIG_FILE

_EXECUTABLE = 0o100755 << 16


def write_archive(course: Course, lesson: str, path: Path, options: Options) -> None:
    source = course.source(".")
    # Beside the lessons lie the header and footer that nbgrader adds to each.
    wanted = [f for f in list_files(source) if f.parts[0] == lesson or len(f.parts) == 1]
    files = {Path("course", source.name, file): source / file for file in wanted}
    files |= {Path("course", name): course.root / name for name in (CONFIG_FILE, SECRET_FILE)}
    for name in PACKAGES:
        files |= {Path("packages", name, f): package_folder(name) / f for f in package_files(name)}
    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in ("setup.sh", "run_autograder"):
            script = ZipInfo(name)
            script.external_attr = _EXECUTABLE
            archive.writestr(script, Path(__file__).with_name(name).read_text(encoding="utf-8"))
        archive.writestr("requirements.txt", _requirements(pinned=True))
        archive.writestr("requirements-unpinned.txt", _requirements(pinned=False))
        archive.writestr("python-version.txt", "{}.{}".format(*sys.version_info))
        archive.writestr(OPTIONS_FILE, json.dumps(asdict(options)))
        for target, file in files.items():
            if file.exists():
                archive.write(file, target.as_posix())
    write_whole(path, buffer.getvalue())


def _requirements(*, pinned: bool) -> str:
    """The versions that grade here, so that the scores there are the same."""
    lines = []
    for requirement in requires("gnncourse") or []:
        spec, _, marker = requirement.partition(";")
        if "extra" not in marker:
            name = re.split(r"[^\w.-]", spec)[0]
            exact = pinned and not marker
            lines.append(f"{name}=={version(name).partition('+')[0]}" if exact else requirement)
    return "\n".join(lines) + "\n"
