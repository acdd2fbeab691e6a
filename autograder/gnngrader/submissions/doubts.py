"""Where the grader cannot be sure that lost points were the student's doing."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from gnngrader.core.text import listed

BY_HAND = "check by hand"
CHECK_STOPPED = "a check stopped with an error of its own"


@dataclass(frozen=True)
class Doubt:
    cause: str
    # The grade_id of the answer that it concerns, or None for all of them.
    answer: str | None = None


def by_hand(cause: str) -> str:
    return f"{BY_HAND}, as {cause}"


def flags(doubts: Iterable[Doubt], lost: Collection[str]) -> list[str]:
    """Notes for the doubts that matter, which are those about answers that lost points."""
    answers: dict[str, list[str]] = defaultdict(list)
    for doubt in doubts:
        answers[doubt.cause] += [name for name in lost if doubt.answer in (None, name)]
    return [f"{by_hand(cause)}: {listed(names, 4)}" for cause, names in answers.items() if names]
