"""`collect` on downloads as each course system makes them."""

import io
import random
import unicodedata
from zipfile import ZipFile

import pytest

from gnngrader.core.course import Course
from gnngrader.lms import download
from sheets import BLACKBOARD, CANVAS, GERMAN_MOODLE, MOODLE
from support import (
    collect,
    exported,
    gnncourse,
    mark,
    solved,
    succeeds,
    tiny_master,
    write_master,
    zipped,
)

ZOE, SAM = "Zoë Ünal_11_assignsubmission_file", "Sam Lee_12_assignsubmission_file"
FIRST, SECOND = "attempt_2030-01-01-09-00-00", "attempt_2030-01-02-13-05-00"


def filed(course, folder="submitted"):
    files = (path for path in (course / folder).rglob("*") if path.is_file())
    return {
        path.relative_to(course / folder).as_posix().replace("/tiny/", "/"): path.read_text()
        for path in files
        if not path.name.startswith(".")
    }


def snapshot(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


def test_canvas(course):
    result = collect(
        course,
        {
            "ünalzoë_1_901_tiny.ipynb": "a",
            "leesam_2_902_tiny-2.ipynb": "b",
            "leesam_LATE_3_903_work_7_8_final.zip": {"w/tiny.ipynb": "c", "w/d/x.txt": "x"},
            "van_roe_al_4_904_tiny.ipynb": "old",
            "van_roe_al_4_1904_tiny-1.ipynb": "new",
            "poejo_5_link.html": "link",
            "LATE_anon_x1Y_905_tiny.ipynb": "e",
            "__MACOSX/._leesam_2_902_tiny-2.ipynb": "litter",
            ".DS_Store": "litter",
            "notes.txt": "whose?",
        },
        sheet=CANVAS,
    )
    assert filed(course) == {
        "1/tiny.ipynb": "a", "2/tiny.ipynb": "b", "3/tiny.ipynb": "c", "3/d/x.txt": "x",
        "4/tiny.ipynb": "new", "5/link.html": "link", "anon_x1Y/tiny.ipynb": "e",
    }  # fmt: skip
    assert filed(course, "attempts") == {"4/1/tiny.ipynb": "old"}
    assert result.stderr.count("Not placed") == 1 and "Not placed: notes.txt" in result.stderr
    rows = exported(course)
    assert [s for (s, _), row in rows.items() if "LATE" in row["notes"]] == ["3", "anon_x1Y"]
    assert rows["6", "tiny"]["status"] == "missing"


@pytest.mark.parametrize("separator", ["/", "_/", "_", "\\"])
@pytest.mark.parametrize("sheet", [MOODLE, GERMAN_MOODLE])
def test_moodle(course, separator, sheet):
    files = {f"{ZOE}{separator}tiny.ipynb": "a", f"{SAM}{separator}a_1_2_b.ipynb": "b"}
    files |= {"Team_13_assignsubmission_file/x.ipynb": "", "X_99_assignsubmission_file/x": ""}
    result = collect(course, files, "--timezone", "Europe/Berlin", sheet=sheet)
    assert filed(course) == {
        "zoe@example.org/tiny.ipynb": "a",
        "zoe@example.org/timestamp.txt": "2030-01-02 12:05:00.000000 UTC",
        "sam1@example.org/a_1_2_b.ipynb": "b",
        "sam1@example.org/timestamp.txt": "2030-01-01 08:00:00.000000 UTC",
    }
    assert "13 is Sam Lee" in result.stderr and "the sheet has no 99" in result.stderr
    assert exported(course)["sam%2B2@example.org", "tiny"]["status"] == "missing"


def test_moodle_sheet_given_later_keeps_the_marks(course):
    files = {f"{ZOE}/tiny.ipynb": solved(course, why="Because.")}
    assert "this lesson only" in collect(course, files).stderr
    succeeds(course, "grade")
    mark(course, "participant-11", 2)
    assert "1 unchanged" in collect(course, files, sheet=MOODLE).stdout
    assert "1 unchanged" in collect(course, files).stdout
    succeeds(course, "grade")
    scores = {student: row["score"] for (student, _), row in exported(course).items()}
    assert scores == {"zoe@example.org": "9", "sam1@example.org": "", "sam%2B2@example.org": ""}


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("02/01/2030 13:05", "either way round"),
        ("47485.5", "no date"),
        ("2 January 2030", "no date"),
    ],
)
def test_unclear_time_is_never_guessed(course, time, cause):
    sheet = MOODLE.replace("Wednesday, 2 January 2030, 1:05 PM", time)
    result = collect(course, {f"{SAM}/a": "", f"{ZOE}/a": ""}, sheet=sheet)
    assert result.exit_code == 1 and "row 2" in result.stderr and cause in result.stderr
    assert not filed(course)


@pytest.mark.parametrize("told_by", ["receipt", "sheet", "nothing"])
def test_blackboard_usernames_with_underscores(course, told_by):
    files = {f"Week_2_z_unal_{FIRST}_tiny.ipynb": "old", f"Week_2_z_unal_{SECOND}_t.ipynb": "new"}
    files[f"Week_2_unal_{FIRST}_tiny.ipynb"] = "other"
    if told_by == "receipt":
        files[f"Week_2_z_unal_{SECOND}.txt"] = "Name: Zoë Ünal (z_unal)\nAssignment: Week 2\n"
    result = collect(
        course, files, "--timezone", "UTC", sheet=BLACKBOARD if told_by == "sheet" else None
    )
    if told_by == "nothing":
        assert result.exit_code == 1 and "give --sheet" in result.stderr
        return
    assert filed(course) == {
        "z_unal/t.ipynb": "new",
        "z_unal/timestamp.txt": "2030-01-02 13:05:00.000000 UTC",
        "unal/tiny.ipynb": "other",
        "unal/timestamp.txt": "2030-01-01 09:00:00.000000 UTC",
    }
    assert filed(course, "attempts")["z_unal/1/tiny.ipynb"] == "old"


def test_time_reaches_the_late_penalty_and_a_student_cannot_choose_it(course):
    with (course / "nbgrader_config.py").open("a") as config:
        config.write('c.LateSubmissionPlugin.penalty_method = "zero"\n')
    with Course.open(course).gradebook() as gradebook:
        gradebook.update_or_create_assignment("tiny", duedate="2030-01-02 12:30:00 UTC")
    work = {"tiny.ipynb": solved(course), "Timestamp.txt": "2020-01-01 00:00:00 UTC"}
    for zone, score in [("UTC", "0"), ("Europe/Berlin", "7")]:
        collect(course, {f"Week_al_{SECOND}_work.zip": work}, "--timezone", zone)
        succeeds(course, "grade")
        assert exported(course)["al", "tiny"]["score"] == score


@pytest.mark.parametrize("wrapper", ["", "Downloads/week 2/"])
@pytest.mark.parametrize("unpacked", [False, True])
def test_plain_folder(course, tmp_path, wrapper, unpacked):
    files = {
        unicodedata.normalize("NFD", "Zoë.ipynb"): "a", "tiny_al_b.ipynb": "b", "bo/x.ipynb": "c",
        "jo.zip": {"tiny.ipynb": "d"}, "al_b (1).ipynb": "?", "list.csv": "?", "Thumbs.db": "",
    }  # fmt: skip
    files = {wrapper + name: content for name, content in files.items()}
    if unpacked:
        ZipFile(io.BytesIO(zipped(files))).extractall(tmp_path / "folder")
    result = (
        succeeds(course, "collect", "tiny", tmp_path / "folder")
        if unpacked
        else collect(course, files)
    )
    expected = {"zoë/tiny.ipynb": "a", "al_b/tiny.ipynb": "b", "bo/x.ipynb": "c"}
    assert filed(course) == expected | {"jo/tiny.ipynb": "d"}
    assert result.stderr.count("Not placed") == 2


def test_notebook_that_names_nobody_is_not_placed(course):
    result = collect(
        course, {"all/al.ipynb": "a", "all/tiny.ipynb": "?", "all/tiny (1).ipynb": "?"}
    )
    assert filed(course) == {"al/tiny.ipynb": "a"} and result.stderr.count("Not placed") == 2


def test_twice_changes_nothing_and_no_attempt_is_lost(course):
    first, second = {"a_1_10_tiny.ipynb": "first"}, {"a_LATE_1_20_tiny-1.ipynb": "second"}
    assert "1 new" in collect(course, first).stdout
    assert "1 replaced" in collect(course, second).stdout
    (course / "submitted/1/tiny/tiny.ipynb").write_text("second, mended by the instructor")
    before = snapshot(course / "submitted") | snapshot(course / "attempts")
    assert "1 unchanged" in collect(course, second).stdout
    assert "1 older" in collect(course, first).stdout
    assert snapshot(course / "submitted") | snapshot(course / "attempts") == before
    collect(course, {"a_1_30_tiny-2.ipynb": "third"})
    kept = sorted(filed(course, "attempts").values())
    assert kept == ["first", "second, mended by the instructor"]


@pytest.mark.parametrize("seed", range(10))
def test_any_names_stay_inside_the_students_folder_and_lose_nothing(course, tmp_path, seed):
    rng = random.Random(seed)
    pieces = ["a", "A", "a.txt", "timestamp.txt", "é" * 200, "C:", "*", "a b", "\n", "x.zip", "{0}"]
    inner = {"/".join(rng.choices(pieces, k=rng.randint(1, 3))): str(n) for n in range(12)}
    outside = {"../out": "!", "/../../out": "!", "a/../../../../../out": "!"}
    before = set(tmp_path.rglob("*"))
    result = collect(course, {"a_1_2_w.zip": inner | outside})
    assert result.exit_code == 0 and result.stderr.count("leads out") == 3
    assert sorted(filed(course).values()) == sorted(inner.values())
    new = {path for path in set(tmp_path.rglob("*")) - before if path.is_file()}
    home = course / "submitted/1/tiny"
    assert {path.name for path in new if home not in path.parents} == {"download.zip"}
    assert not (home / "timestamp.txt").exists()


def test_a_students_damaged_or_huge_zip_is_unreadable_and_stops_nobody(course, monkeypatch):
    monkeypatch.setattr(download, "MOST_FILES", 20)
    many = {f"{number}.txt": "" for number in range(30)}
    collect(course, {"a_1_7_w.zip": "PK cut", "b_2_8_w.zip": many, "c_3_9_t.ipynb": solved(course)})
    succeeds(course, "grade")
    statuses = [row["status"] for row in exported(course).values()]
    assert statuses == ["unreadable", "unreadable", "repaired"]


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({"a_1_2_tiny.ipynb": "x" * 2000}, {}, "past the limit"),
        ({}, {}, "holds no work"),
        ({"a_1_2_other.ipynb": ""}, {}, "are other's"),
        ({"a_1_2_tiny.ipynb": ""}, {"sheet": MOODLE}, "the sheet Moodle's"),
        ({"a_1_2_tiny.ipynb": ""}, {"sheet": "a,b\n1,2"}, "no Canvas, Moodle or Blackboard sheet"),
    ],
)
def test_refusal_names_the_cause_and_files_nothing(course, monkeypatch, files, options, cause):
    monkeypatch.setattr(download, "MOST_BYTES", 1000)
    write_master(course, tiny_master(), "other")
    result = collect(course, files, **options)
    assert result.exit_code and cause in result.stderr and result.stderr.count("\n") == 1
    assert not filed(course) and not list(course.glob(".collect-*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere.zip"], "no file or folder"),
        (["gradebook.db"], "no readable zip"),
        (["."], "course's own"),
        (["release", "--timezone", "Mars"], "no time zone"),
    ],
)
def test_wrong_argument_gets_one_line(course, monkeypatch, arguments, cause):
    monkeypatch.chdir(course)
    result = gnncourse("collect", "tiny", *arguments)
    assert result.exit_code and cause in result.stderr and result.stderr.count("\n") == 1
