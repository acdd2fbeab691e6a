"""What a test shows after it was tried again on the earlier model answers.

The retry's own outputs could hold a model answer, so only points and a mistake's id come back.
"""

import re
from collections.abc import Iterable

from nbformat import NotebookNode, v4

from gnngrader.core.verdicts import STILL_FAILS, VERDICT_KEY, failures
from gnngrader.sandbox.limits import Outputs, error_output

# Its text and its being a stream are part of the stored format.
CARRIED = (
    "✓ This earns its points with the model answers to the earlier exercises in place.\n"
    "  A mistake in one of those is not charged twice.\n"
)
_STILL_FAILS = (
    "An earlier exercise may be behind that message. But with the earlier model answers in "
    "place, this test still fails."
)


def carried_outputs(points: float, most: float) -> Outputs:
    """Outputs that nbgrader, too, reads as these points."""
    outputs = [v4.new_output("stream", text=CARRIED)]
    if points < most:
        outputs.append(v4.new_output("execute_result", {"text/plain": f"{points:g}"}))
    return outputs


def is_carried(cell: NotebookNode) -> bool:
    return any(output.get("text") == CARRIED for output in cell.outputs)


def retry_outputs(first: Outputs, retry: Outputs, checks: Iterable[bytes]) -> Outputs:
    """What to add to a test that failed again, if it did so in another way."""
    before, after = failures(first)[:1], failures(retry)[:1]
    if not before or not after or before == after:
        return []
    # The student's process named the id, and could have spelt out anything in it.
    named = after[0].mistake
    is_known = re.fullmatch(r"[\w-]+", named) and any(f'"{named}"'.encode() in c for c in checks)
    mistake = named if is_known else ""
    text = f"{_STILL_FAILS}\n  Its own mistake is `{mistake}`." if mistake else _STILL_FAILS
    saved = {"state": "failed", "finding": _STILL_FAILS, "mistake": mistake}
    verdict = v4.new_output("display_data", {"text/plain": ""}, metadata={VERDICT_KEY: saved})
    return [verdict, error_output(STILL_FAILS, text)]
