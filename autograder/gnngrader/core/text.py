"""Text that goes into messages and spreadsheets."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int) -> str:
    unique = list(dict.fromkeys(names))
    shown = ", ".join(unique[:most])
    return f"{shown} and {len(unique) - most} more" if len(unique) > most else shown


def inert(text: str) -> str:
    """The text in a form that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def printable(text: str) -> str:
    """A file's name can hold a terminal's control codes."""
    return "".join(character if character.isprintable() else "?" for character in text)


def encodable(text: str) -> str:
    """Half an emoji in JSON, or a file name in another encoding, cannot be written as UTF-8."""
    return text.encode(errors="replace").decode()


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
