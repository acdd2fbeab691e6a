"""A small class of model-written submissions, to show grading without real students."""

from pathlib import Path

import nbformat

from gnngrader.authoring.samples import load_samples, with_answers
from gnngrader.authoring.scaffold import init_course
from gnngrader.core.cells import answers, is_test, read_master
from gnngrader.core.course import Course

LESSON = "02_sparse_gcn"
PARTLY_RIGHT = "partly-right"


def make_class(folder: Path) -> Course:
    course = init_course(folder, [LESSON])
    (path,) = course.masters(LESSON)
    master, release = read_master(path), read_master(course.release(LESSON) / path.name)
    samples = load_samples(LESSON, master)[::-1]
    right, wrong = (
        {sample.exercise: sample.source for sample in samples if sample.kind == kind}
        for kind in ("right", "wrong")
    )
    *_, mistaken, unwritten = answers(master)
    partly = {name: source for name, source in right.items() if name != unwritten}
    partly[mistaken] = wrong[mistaken]
    for student, sources in {"all-right": right, PARTLY_RIGHT: partly, "blank": {}}.items():
        course.submitted(LESSON, student).mkdir(parents=True)
        nbformat.write(
            with_answers(release, sources), course.submitted(LESSON, student) / path.name
        )
    return course


def diagnoses(course: Course, student: str) -> list[str]:
    """What the failed tests told this student."""
    notebook = read_master(course.autograded(LESSON, student) / f"{LESSON}.ipynb")
    outputs = (output for cell in filter(is_test, notebook.cells) for output in cell.outputs)
    return [output.evalue for output in outputs if output.output_type == "error"]
