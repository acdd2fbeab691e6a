"""What the docs tell a reader to do or follow."""

import re

from nbformat import v4

from support import gnncourse, hand_in, solved, succeeds, tagged, tiny_master, write_master


def test_links_lead_somewhere(root):
    for page in [root / "README.md", *root.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_guides_own_exercise_is_diagnosed(root, course):
    guide = (root / "docs/instructor.md").read_text(encoding="utf-8")
    answer, test = re.findall(r"```python\n(.*?)```", guide, re.S)
    master = tiny_master()
    master.cells.append(v4.new_code_cell("import torch\nfrom torch import Tensor"))
    master.cells += [tagged(answer, "in_degrees", solution=True)]
    master.cells += [tagged(test, "in_degrees_test", points=2)]
    write_master(course, master)
    assert gnncourse("build", "--course", course).exit_code == 0
    assert gnncourse("build", "--check", "--course", course).exit_code == 0
    assert "No answer was misjudged" in succeeds(course, "bench").output
    wrong = "def in_degrees(e, n):\n    return torch.bincount(e[0], minlength=n)"
    for student in "ab":
        hand_in(course, student, "tiny", solved(course, in_degrees=wrong))
    succeeds(course, "grade")
    succeeds(course, "report")
    report = (course / "report.html").read_text(encoding="utf-8")
    assert re.search(r"2 students, <code>in_degrees.*You counted the edges that leave", report)
