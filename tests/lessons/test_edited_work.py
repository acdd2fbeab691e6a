"""Right answers keep their points through random ordinary edits, or are flagged."""

import random
from collections import defaultdict

import nbformat
import pytest

from edits import edited
from gnngrader.authoring.samples import load_samples, mixed_answers, with_answers
from gnngrader.core.cells import answers, grade_id, is_test, is_written
from gnngrader.core.course import Course
from gnngrader.grading.lesson import load_lesson
from gnngrader.grading.score import grade_files
from gnngrader.grading.settings import Settings
from gnngrader.submissions.doubts import BY_HAND


def grader(lesson):
    course = Course.packaged()
    loaded, settings = load_lesson(course, lesson), Settings.of(course)
    return lambda files: grade_files(files, loaded, settings)


def count_flagged(lesson, notebook, seeds):
    master, release, grade = notebook("source", lesson), notebook("release", lesson), grader(lesson)
    right = defaultdict(list, {name: [cell.source] for name, cell in answers(master).items()})
    for sample in load_samples(lesson, master):
        if sample.kind == "right":
            right[sample.exercise].append(sample.source)
    full = {grade_id(c): c.metadata.nbgrader.points for c in filter(is_test, master.cells)}
    # A written answer has no score until a marker gives it one.
    full |= {grade_id(cell): None for cell in filter(is_written, master.cells)}
    flagged, wrong = 0, []
    for seed in seeds:
        files, edits = edited(lesson, release, right, random.Random(f"{lesson} {seed}"))
        result = grade(files)
        if any(BY_HAND in note for note in result.notes):
            flagged += 1
            print(lesson, seed, edits, result.notes)
        elif result.scores != {f"{lesson}.ipynb": full}:
            wrong.append((seed, edits, result.notes, result.scores))
    assert not wrong
    print(f"{lesson}: {flagged} of {len(seeds)} flagged")
    return flagged


@pytest.mark.parametrize("name", ["00_graphs", "02_sparse_gcn"])
def test_a_few_edited_submissions(name, notebook):
    assert count_flagged(name, notebook, range(100, 121)) <= 1


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("half", [0, 1])
def test_many_edited_submissions(half, notebook):
    lessons, seeds = Course.packaged().lessons()[half::2], range(45)
    flagged = sum(count_flagged(lesson, notebook, seeds) for lesson in lessons)
    assert flagged < 0.05 * len(lessons) * len(seeds)


@pytest.mark.slow
def test_well_formed_work_gets_no_flag_whether_right_or_wrong(lesson, notebook):
    attempts, grade = mixed_answers(lesson, notebook("source", lesson), seed=2), grader(lesson)
    # Its saved outputs show passes that these answers no longer earn.
    work = with_answers(notebook("solutions", lesson), next(attempts))
    result = grade({f"{lesson}.ipynb": nbformat.writes(work).encode()})
    assert result.status == "graded"
    assert not [note for note in result.notes if BY_HAND in note]
