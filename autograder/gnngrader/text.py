"""Text that goes into messages and spreadsheets."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" * (len(unique) > most))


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
    return f"{count} {noun}{'s' * (count != 1)}"
