"""nbgrader's own exchange cycle, with our `grade` and `feedback` in the middle."""

import nbformat
import pytest

from support import exported, nbgrader, solved, succeeds


@pytest.mark.slow
def test_release_fetch_submit_collect_grade_and_return_feedback(course, tmp_path):
    (home := tmp_path / "student").mkdir()
    (tmp_path / "exchange").mkdir()
    shared = [f"--Exchange.root={tmp_path / 'exchange'}", f"--Exchange.cache={tmp_path / 'cache'}"]
    shared.append("--course=gnncourse")
    nbgrader(course, "release_assignment", "tiny", *shared)
    nbgrader(home, "fetch_assignment", "tiny", *shared)
    assert (home / "tiny/tiny.ipynb").exists()
    nbformat.write(solved(course, length=None), home / "tiny/tiny (1).ipynb")
    nbgrader(home, "submit", "tiny", *shared)
    nbgrader(course, "collect", "tiny", *shared)
    succeeds(course, "grade")
    assert [row["score"] for row in exported(course).values()] == ["5"]
    succeeds(course, "feedback")
    nbgrader(course, "release_feedback", "tiny", *shared)
    nbgrader(home, "fetch_feedback", "tiny", *shared)
    pages = sorted(home.glob("tiny/feedback/*/*.html"))
    assert [page.name for page in pages] == ["tiny (1).html", "tiny.html"]
    assert all("5 / 10 points" in page.read_text(encoding="utf-8") for page in pages)
