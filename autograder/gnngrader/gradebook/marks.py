"""Sending a mark back to the marker when what it was given for changes.

The mark stays in Formgrader, which shows it in red, beside a Resolve button that confirms it.
"""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from nbgrader import api

from gnngrader.gradebook import tables
from gnngrader.gradebook.scores import Score, scores
from gnngrader.gradebook.tables import Basis, Reopened
from gnngrader.submissions.doubts import by_hand

_NEW_ANSWER, _NEW_MAXIMUM = "the answer changed", "its points changed"
_NEW_RESULT = "the test's result changed"


def review_marks(
    gradebook: api.Gradebook, stored: list[Score], old: Basis, new: Basis
) -> list[str]:
    """Returns notes on the marks that stay, but deserve a look. The caller commits."""
    notes = []
    for score in (score for score in stored if score.is_marked):
        before, after = old.cells.get(score.key, {}), new.cells[score.key]
        if cause := _change(score.key, old, new):
            grade = _reopen(gradebook, new, score, before.get("most", score.most), cause)
            if _is_overtaken(score, before, after):
                grade.manual_score, grade.needs_manual_grade = None, False
        elif _is_overtaken(score, before, after) and score.mark != after["auto"]:
            notes.append(by_hand(f"{score.name} was marked when it failed, and now passes"))
    return notes


def _is_overtaken(score: Score, before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Whether the mark only made up for a failed test, which now passes."""
    if score.mark is None or score.extra_credit or before.get("auto") is None:
        return False
    return before["auto"] < score.mark <= after["most"] == after["auto"]


def _change(key: str, old: Basis, new: Basis) -> str | None:
    """With the same work and master, only the grader can differ, and that reopens nothing."""
    before, after = old.cells.get(key, {}), new.cells[key]
    is_new_work = old.work_digest != new.work_digest
    if is_new_work and before.get("answer") != after["answer"]:
        return _NEW_ANSWER
    if before.get("most", after["most"]) != after["most"]:
        return _NEW_MAXIMUM
    results = before.get("auto"), after["auto"]
    if (is_new_work or old.master_digest != new.master_digest) and None not in results:
        return _NEW_RESULT if results[0] != results[1] else None
    return None


def follow_new_maxima(gradebook: api.Gradebook, lesson: str, maxima: dict[str, float]) -> None:
    """Call it just before the gradebook's maxima change to these. The caller commits."""
    bases = tables.by_student(gradebook, Basis, lesson)
    for student, stored in scores(gradebook, lesson).items():
        changed = [score for score in stored if maxima.get(score.key, score.most) != score.most]
        basis = bases.get(student, Basis(student, lesson, "", "", {}))
        for score in changed:
            if score.is_marked:
                _reopen(gradebook, basis, score, score.most, _NEW_MAXIMUM)
            if score.key in basis.cells:
                # A mark that is given from now on is out of the new maximum.
                basis.cells[score.key] |= {"most": maxima[score.key], "auto": None}
        if changed and student in bases:
            tables.save(gradebook, replace(basis, master_digest=""))


def _reopen(
    gradebook: api.Gradebook, owner: Basis, score: Score, most: float, cause: str
) -> api.Grade:
    grade = gradebook.find_grade_by_id(score.id)
    if not score.is_reopened:
        comments = (c.manual_comment for c in grade.notebook.comments if c.name == score.name)
        record = Reopened(
            owner.student,
            owner.lesson,
            score.key,
            score.mark,
            score.extra_credit,
            most,
            next(comments, None),
            cause,
            datetime.now(UTC).replace(tzinfo=None),
        )
        tables.save(gradebook, record)
    grade.needs_manual_grade = True
    return grade
