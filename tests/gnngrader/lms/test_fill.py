"""`export --sheet`: only the one column changes, and never to a grade that is not final."""

import csv
import io
import shutil

import pytest

from sheets import BLACKBOARD, CANVAS, GERMAN_MOODLE, MOODLE
from support import collect, gnncourse, hand_in, mark, solved, succeeds, tiny_master, write_master

FILLED = CANVAS.replace("4.50,,", "4.50,9.5,").replace("3.00,,", "3.00,3,")


@pytest.fixture(scope="module")
def graded_class(built_tiny_course, tmp_path_factory):
    course = shutil.copytree(built_tiny_course, tmp_path_factory.mktemp("class") / "course")
    essay, partly = solved(course, why="Because."), solved(course, double=None)
    work = {1: essay, 2: partly, 3: essay, 4: "{", 5: partly, 7: partly}
    collect(course, {f"name_{key}_99_tiny.ipynb": content for key, content in work.items()})
    succeeds(course, "grade")
    mark(course, "1", 2.5)
    return course


@pytest.fixture
def fill(graded_class, tmp_path):
    def run(sheet, *options, course=graded_class):
        given, output = tmp_path / "given.csv", tmp_path / "filled.csv"
        given.write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        result = gnncourse("export", "--course", course, "--sheet", given, "-o", output, *options)
        return output.read_bytes() if result.exit_code == 0 else None, result.stderr

    return run


def resaved(sheet, delimiter=",", line_end="\n", encoding="utf-8", decimal=".", start=""):
    rows = [[cell.replace(".", decimal) for cell in row] for row in csv.reader(io.StringIO(sheet))]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=line_end).writerows(rows)
    return (start + text.getvalue()).encode(encoding)


def test_only_final_grades_are_written(fill):
    filled, said = fill(CANVAS)
    assert filled.decode() == FILLED
    for remark in ["(unreadable): 4", "(excused): 5", "(missing): 6", "so far): 3", "exported: 7"]:
        assert remark in said
    assert fill(CANVAS, "--partial")[0].decode() == FILLED.replace("sam2,B,,,", "sam2,B,,7,")


@pytest.mark.parametrize(
    "saved",
    [
        {"delimiter": ";", "decimal": ",", "encoding": "cp1252", "line_end": "\r\n"},
        {"delimiter": ";"},
        {"decimal": ","},
        {"encoding": "utf-8-sig", "line_end": "\r\n"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"delimiter": "\t", "encoding": "utf-16-be", "start": "\ufeff"},
    ],
)
def test_sheet_keeps_its_form(fill, saved):
    assert fill(resaved(CANVAS, **saved))[0] == resaved(FILLED, **saved)


def test_another_students_number_is_no_match(fill):
    # Canvas's user 7 is graded but not on the sheet.
    assert fill(CANVAS.replace(",012,", ",7,"))[0].decode() == FILLED.replace(",012,", ",7,")


def test_blackboards_own_download_has_tabs_and_utf16(fill, course):
    hand_in(course, "Z_Unal", "tiny", solved(course))
    succeeds(course, "grade")
    sheets = (BLACKBOARD, BLACKBOARD.replace("Needs Grading", "7"))
    given, expected = (resaved(sheet, "\t", encoding="utf-16") for sheet in sheets)
    assert fill(given, course=course)[0] == expected


def test_title_and_empty_rows_are_left_out(fill):
    assert fill(f"sep=,\nGrades, week 2\n\n{CANVAS},,,\n\n")[0].decode() == FILLED


@pytest.mark.parametrize(
    ("old", "new", "cause", "option", "expected"),
    [
        ("10.00", "20.00", "out of 20", "--rescale", "4.50,19,"),
        ("10.00", "20.00", "out of 20", "--no-rescale", "4.50,9.5,"),
        ("Tiny (71)", "Week 2 (71)", "No columns fit", "--column=week 2", "4.50,9.5,"),
        ("Quiz (70)", "Tiny quiz (70)", "2 columns fit", "--column=71", "4.50,9.5,"),
    ],
)
def test_doubt_is_named_and_an_option_settles_it(fill, old, new, cause, option, expected):
    filled, said = fill(sheet := CANVAS.replace(old, new))
    assert filled is None and cause in said and option.partition("=")[0] in said
    assert expected in fill(sheet, option)[0].decode()


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (CANVAS.replace(",2,008", ",2.1E+16,008"), "row 5: the ID '2.1E+16'"),
        (CANVAS.replace(",2,008", ",1,008"), "1 is in row 4 too"),
        (
            CANVAS.replace('"Roe, Al",4,010,al,B,,1.00,', "Roe,4,,,,,,,surplus"),
            "row 7: it has more",
        ),
        (CANVAS.replace("4.50", '"4,50"'), "both decimal points and commas"),
        (MOODLE.replace("Maximum grade", "Scale"), "no assignment column that takes points"),
        (b"PK\x03\x04", "Give the sheet as CSV"),
        (b"", "is empty"),
        ("name,mark\nAl,3", "no Canvas, Moodle or Blackboard sheet"),
    ],
)
def test_damaged_sheet_gets_its_cause(fill, sheet, cause):
    filled, said = fill(sheet)
    assert filled is None and cause in said and said.count("\n") == 1


def test_sheets_own_cells_stay_as_they_came(fill):
    sheet = CANVAS.replace('"Roe, Al"', "=1+1").replace(",jo,", ",@jo,").replace("60.00", "-6")
    filled = fill(sheet)[0].decode()
    assert "\n=1+1," in filled and ",@jo," in filled and ",-6\n" in filled


@pytest.mark.parametrize(
    ("name", "sheet", "old", "new"),
    [
        ("Zoë Ünal_11_assignsubmission_file/t.ipynb", MOODLE, "Submitted,,", "Submitted,8.5,"),
        ("Zoë Ünal_11_assignsubmission_file/t.ipynb", GERMAN_MOODLE, "geben;;", "geben;8,5;"),
        (
            f"W_z_unal_attempt_2030{'-01' * 5}_t.ipynb",
            BLACKBOARD.replace(",unal", ",s"),
            "Needs Grading",
            "8.5",
        ),
        ("zoe.ipynb", CANVAS, "4.50,,", "4.50,8.5,"),
    ],
)
def test_each_system_from_download_to_sheet(fill, course, name, sheet, old, new):
    collect(course, {name: solved(course, why="Because.")}, sheet=sheet)
    succeeds(course, "grade")
    (student,) = (course / "submitted").iterdir()
    mark(course, student.name, 1.5)
    assert fill(sheet, course=course)[0].decode() == sheet.replace(old, new, 1)
    if "Full name" in sheet:
        assert "not the worksheet of tiny" in fill(sheet.replace("nt 1", "nt 2"), course=course)[1]
    hand_in(course, student.name, "tiny", solved(course))
    filled, said = fill(sheet, course=course)
    assert filled.decode() == sheet and "not up to date" in said


def test_moodles_columns_may_come_in_any_order(fill, course):
    hand_in(course, "zoe@example.org", "tiny", solved(course))
    succeeds(course, "grade")
    csv.writer(text := io.StringIO()).writerows(r[::-1] for r in csv.reader(io.StringIO(MOODLE)))
    rows = csv.DictReader(io.StringIO(fill(text.getvalue(), course=course)[0].decode()))
    assert [row["Grade"] for row in rows] == ["7", "", ""]


def test_canvas_upload_has_only_what_was_graded(fill, tmp_path):
    fill(resaved(CANVAS, delimiter="\t", encoding="utf-16"))
    assert (tmp_path / "filled-upload.csv").read_text(encoding="utf-8").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Tiny (71)",
        ",,,,,Manual Posting",
        "    Points Possible,,,,,10.00",
        '"Ünal, Zoë",1,007,zoe,A,9.5',
        '"Lee, Sam",2,008,sam1,A,3',
    ]
    fill(CANVAS.replace("4.50,,", "4.50,EX,").replace("3.00,,", "3.00,EX,"))
    assert not (tmp_path / "filled-upload.csv").exists()


def test_lessons_with_other_students_get_an_upload_each(fill, course, tmp_path):
    write_master(course, tiny_master(), "quiz")
    for student, lesson in [("1", "tiny"), ("2", "tiny"), ("1", "quiz")]:
        hand_in(course, student, lesson, solved(course))
    succeeds(course, "grade")
    fill(CANVAS, "--no-rescale", course=course)
    uploads = [(tmp_path / f"filled-upload{n}.csv").read_text(encoding="utf-8") for n in ("", "-2")]
    rows = [[(row[1], row[-1]) for row in csv.reader(io.StringIO(text))] for text in uploads]
    assert [found[:1] + found[3:] for found in rows] == [
        [("ID", "Quiz (70)"), ("1", "7")],
        [("ID", "Tiny (71)"), ("1", "7"), ("2", "7")],
    ]


@pytest.mark.parametrize(("sheet", "separator"), [(MOODLE, ","), (GERMAN_MOODLE, ";")])
def test_moodle_upload_leaves_comments_and_other_students_alone(
    fill, course, tmp_path, sheet, separator
):
    hand_in(course, "zoe@example.org", "tiny", solved(course))
    succeeds(course, "grade")
    sheet = sheet.replace(f"-{separator}\n", f"-{separator}- good plots\n")
    assert fill(sheet, course=course)[0].decode().count(f"{separator}- good plots") == 3
    with (tmp_path / "filled-upload.csv").open(encoding="utf-8", newline="") as file:
        header, row = csv.reader(file)
    assert header == sheet.partition("\n")[0].split(separator)[:-1] and row[4] == "7"


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("10.00", "5.00", "no grade above 5"), ("Yes", "No", "locked")]
)
def test_grade_that_moodle_would_skip_is_listed(fill, course, old, new, cause):
    hand_in(course, "zoe@example.org", "tiny", solved(course))
    succeeds(course, "grade")
    filled, said = fill(sheet := MOODLE.replace(old, new), "--no-rescale", course=course)
    assert filled.decode() == sheet and cause in said
