from gnngrader.core.seeds import SEED_VARIABLE, create_secret, lesson_seed
from support import cell, exported, gnncourse, hand_in, nbgrader, solved, tiny_master, write_master


def test_both_graders_give_the_kernel_the_lessons_seed(course):
    create_secret(course)
    master = tiny_master()
    expected = lesson_seed(course, "tiny")
    cell(
        master, "root_test"
    ).source = f"import os\nassert os.environ[{SEED_VARIABLE!r}] == '{expected}'"
    write_master(course, master)
    hand_in(course, "ours", "tiny", solved(course))
    assert gnncourse("grade", "--course", course).exit_code == 0
    hand_in(course, "stock", "tiny", solved(course))
    nbgrader(course, "autograde", "tiny", "--student", "stock")
    assert [row["score"] for row in exported(course).values()] == ["7", "7"]
