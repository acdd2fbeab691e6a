"""The installed packages' own files and requirements, found without importing torch."""

from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement

from gnngrader.core.files import list_files

PACKAGES = ("gnncourse", "gnngrader")


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def package_files(name: str) -> tuple[Path, ...]:
    """Its code and data, relative to its folder, without the lessons that a wheel carries."""
    return tuple(file for file in list_files(package_folder(name)) if file.parts[0] != "lessons")


def packaged_root() -> Path:
    """It is laid out as a course is. An editable install uses the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "lessons" if (package / "lessons").is_dir() else package.parents[1]


def packaged_release() -> Path:
    """A wheel keeps it in the helper, whose notebooks look there for their checks."""
    carried = package_folder("gnncourse") / "lessons"
    return carried if carried.is_dir() else packaged_root() / "release"


def requirements(**platform: str) -> list[Requirement]:
    """What the distribution needs, without its extras, on this platform or the one described."""
    declared = map(Requirement, metadata.requires("gnncourse") or [])
    return [r for r in declared if r.marker is None or r.marker.evaluate({"extra": "", **platform})]
