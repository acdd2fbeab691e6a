"""Late penalties, worked out afresh from the score and the due date as they stand."""

import logging
from collections import defaultdict
from datetime import datetime, timedelta

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties

from gnngrader.core.course import Course
from gnngrader.gradebook import tables
from gnngrader.gradebook.scores import Score, scores
from gnngrader.gradebook.tables import Deadline


class Lateness:
    """One lesson's, by the plug-in that the course gives nbgrader."""

    def __init__(self, course: Course, gradebook: api.Gradebook, lesson: str) -> None:
        owner = AssignLatePenalties(config=course.config, log=logging.Logger("late", logging.ERROR))
        owner.init_plugin()
        self.plugin = owner.plugin_inst
        self.deadlines = tables.by_student(gradebook, Deadline, lesson)

    def extended_until(self, submission: api.SubmittedAssignment) -> datetime | None:
        """The student's own due date, where it makes them less late."""
        own, due = self.deadlines.get(submission.student_id), _due(submission)
        if own and due and submission.timestamp and due < min(own.until, submission.timestamp):
            return own.until
        return None

    def seconds_late(self, submission: api.SubmittedAssignment) -> float:
        due = self.extended_until(submission) or _due(submission)
        if due is None or submission.timestamp is None:
            return 0
        return max(0, (submission.timestamp - due).total_seconds())

    def penalties(
        self, submission: api.SubmittedAssignment, stored: list[Score]
    ) -> dict[str, float]:
        """By notebook. It is empty where the work is in time, or the course has no penalty."""
        earned: dict[str, float] = defaultdict(float)
        for score in stored if (seconds := self.seconds_late(submission)) else []:
            earned[score.notebook] += score.points or 0
        found = {}
        for name, points in earned.items():
            penalty = self.plugin.late_submission_penalty(submission.student_id, points, seconds)
            if penalty is not None:
                found[name] = min(max(penalty, 0), points)
        return found


def _due(submission: api.SubmittedAssignment) -> datetime | None:
    due = submission.assignment.duedate
    return due and due + (submission.extension or timedelta())


def store_penalties(course: Course, gradebook: api.Gradebook, lesson: str) -> None:
    """For Formgrader and the stock commands, which read them from the gradebook."""
    lateness = Lateness(course, gradebook, lesson)
    stored = scores(gradebook, lesson)
    for submission in gradebook.assignment_submissions(lesson):
        penalties = lateness.penalties(submission, stored.get(submission.student_id, []))
        for notebook in submission.notebooks:
            notebook.late_submission_penalty = penalties.get(notebook.name)
    gradebook.db.commit()
