"""The files of a download, zipped or not, with the zips inside it opened too."""

import lzma
import shutil
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from gnngrader.core.files import is_litter, list_files
from gnngrader.errors import CourseError, UsageError

MOST_BYTES, MOST_FILES, _MOST_DEPTH = 2_000_000_000, 50_000, 4
_UTF8_FLAG = 1 << 11
_DAMAGE = (BadZipFile, EOFError, RuntimeError, UnicodeError, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class File:
    # Its path in the download, which is the sender's text and never a path on this machine.
    parts: tuple[str, ...]
    content: Path

    def __str__(self) -> str:
        return "/".join(self.parts)


class _TooLarge(CourseError):
    pass


def unpack(download: Path, scratch: Path) -> list[File]:
    """What is zipped goes to numbered files in `scratch`."""
    unpacker = _Unpacker(scratch)
    if download.is_dir():
        paths = list_files(download)
        unpacker.admit([(download / path).stat().st_size for path in paths], download.name)
        files = [File(_parts(path.as_posix()), download / path) for path in paths]
    elif not download.exists():
        raise UsageError(f"There is no file or folder {download}.")
    else:
        try:
            files = unpacker.members(File((), download))
        except _DAMAGE as error:
            raise CourseError(f"{download} is no readable zip ({error}).") from error
    return sorted((found for file in files for found in unpacker.opened(file, depth=1)), key=str)


class _Unpacker:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.bytes, self.files = scratch, 0, 0

    def admit(self, sizes: list[int], name: str) -> range:
        """Count these files, before any is read, and give them numbers."""
        size, count = self.bytes + sum(sizes), self.files + len(sizes)
        if size > MOST_BYTES or count > MOST_FILES:
            raise _TooLarge(
                f"{name} unpacks to {size / 1e6:,.0f} MB in {count:,} files, past the limit of "
                f"{MOST_BYTES / 1e6:,.0f} MB and {MOST_FILES:,} files. Nothing was collected."
            )
        self.bytes, self.files = size, count
        return range(count - len(sizes), count)

    def members(self, file: File) -> list[File]:
        with ZipFile(file.content) as archive:
            named = ((info, _parts(_name(info))) for info in archive.infolist())
            wanted = [(i, parts) for i, parts in named if _is_file(i, parts)]
            numbers = self.admit([info.file_size for info, _ in wanted], file.content.name)
            found = []
            for number, (info, parts) in zip(numbers, wanted, strict=True):
                found.append(File((*file.parts, *parts), self.scratch / str(number)))
                with archive.open(info) as source, found[-1].content.open("wb") as target:
                    shutil.copyfileobj(source, target)
        return found

    def opened(self, file: File, depth: int) -> Iterator[File]:
        """A student's zip that cannot be opened stays whole, and `grade` then reports it."""
        try:
            is_zip = file.parts[-1].lower().endswith(".zip") and depth < _MOST_DEPTH
            members = self.members(file) if is_zip else []
        except (*_DAMAGE, ValueError, _TooLarge):
            members = []
        for member in members:
            yield from self.opened(member, depth + 1)
        if not members:
            yield file


def _name(info: ZipInfo) -> str:
    # macOS writes UTF-8 without saying so. The ids in a name survive any other encoding.
    is_marked = info.flag_bits & _UTF8_FLAG
    return info.filename if is_marked else info.filename.encode("cp437").decode(errors="replace")


def _parts(name: str) -> tuple[str, ...]:
    name = unicodedata.normalize("NFC", name.encode(errors="replace").decode())
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))


def _is_file(info: ZipInfo, parts: tuple[str, ...]) -> bool:
    is_folder = not parts or info.filename.endswith(("/", "\\"))
    # A ".." is no litter: such a file is reported.
    return not is_folder and not is_litter(part for part in parts if part != "..")
