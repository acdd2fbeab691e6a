"""Keeping the gradebook's record of a lesson's cells equal to the masters."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from datetime import datetime
from pathlib import Path

from nbformat import NotebookNode
from nbgrader import api, utils
from sqlalchemy import delete, insert, inspect, select

from gnngrader.core.cells import grade_id, read_master
from gnngrader.core.convert import converted
from gnngrader.core.course import Course
from gnngrader.gradebook.digests import maxima
from gnngrader.gradebook.marks import follow_new_maxima
from gnngrader.gradebook.tables import TABLES


def register(course: Course, lesson: str) -> Path | None:
    """Save the lesson's cells in the gradebook. Returns the backup, if one had to be made."""
    backup = None
    with course.gradebook() as gradebook:
        if gradebook.assignment_submissions(lesson):
            # A master that nbgrader refuses is refused here, before the gradebook changes.
            with converted(course, lesson, keep_hidden=True) as folder:
                notebooks = {p.stem: read_master(folder / p.name) for p in course.masters(lesson)}
            backup = make_way(gradebook, lesson, notebooks, course.root)
    with converted(course, lesson, register=True):
        return backup


def make_way(
    gradebook: api.Gradebook, lesson: str, notebooks: Mapping[str, NotebookNode], root: Path
) -> Path | None:
    """Do what nbgrader will not once work is graded: add and remove cells, and reopen marks."""
    backup = None
    for name, master in notebooks.items():
        try:
            notebook = gradebook.find_notebook(name, lesson)
        except api.MissingEntry:
            continue
        wanted, stored = _wanted(master), _stored(notebook)
        if notebook.submissions and wanted.keys() != stored.keys():
            backup = backup or _back_up(gradebook, root)
            for key in stored.keys() - wanted.keys():
                _remove(gradebook, stored[key])
            for key in wanted:
                if key not in stored:
                    _add(gradebook, notebook, key[0], wanted[key])
            gradebook.db.commit()
    follow_new_maxima(gradebook, lesson, maxima(notebooks))
    gradebook.db.commit()
    return backup


def _wanted(master: NotebookNode) -> dict[tuple[type, str | None], NotebookNode]:
    wanted: dict[tuple[type, str | None], NotebookNode] = {}
    for cell in master.cells:
        roles = {
            api.GradeCell: utils.is_grade(cell),
            api.SolutionCell: utils.is_solution(cell),
            api.TaskCell: utils.is_task(cell),
        }
        roles[api.SourceCell] = any(roles.values()) or utils.is_locked(cell)
        wanted |= {(kind, grade_id(cell)): cell for kind, has_role in roles.items() if has_role}
    return wanted


def _stored(notebook: api.Notebook) -> dict[tuple[type, str | None], api.BaseCell]:
    rows = notebook.grade_cells + notebook.solution_cells + notebook.task_cells
    return {(type(row), row.name): row for row in rows + notebook.source_cells}


def _add(gradebook: api.Gradebook, notebook: api.Notebook, kind: type, cell: NotebookNode) -> None:
    columns = {} if kind is api.SolutionCell else {"cell_type": cell.cell_type}
    if kind in (api.GradeCell, api.TaskCell):
        columns["max_score"] = float(cell.metadata.nbgrader.points)
    row = kind(name=grade_id(cell), notebook=notebook, **columns)
    gradebook.db.add(row)
    for submission in notebook.submissions:
        if kind in (api.GradeCell, api.TaskCell):
            gradebook.db.add(api.Grade(cell=row, notebook=submission))
        if kind in (api.SolutionCell, api.TaskCell):
            gradebook.db.add(api.Comment(cell=row, notebook=submission))


def _remove(gradebook: api.Gradebook, row: api.BaseCell) -> None:
    for entry in [*getattr(row, "grades", []), *getattr(row, "comments", []), row]:
        gradebook.db.delete(entry)
    gradebook.db.flush()


def _back_up(gradebook: api.Gradebook, root: Path) -> Path:
    """Always an SQLite file, whatever the gradebook is."""
    url = gradebook.engine.url
    is_file = url.get_backend_name() == "sqlite"
    path = Path(url.database) if is_file else root / "gradebook.db"
    backup = path.with_stem(f"{path.stem}-{datetime.now():%Y%m%d-%H%M%S-%f}")
    if is_file:
        with closing(sqlite3.connect(path)) as original, closing(sqlite3.connect(backup)) as copy:
            original.backup(copy)
    else:
        _copy_tables(gradebook, backup)
    return backup


def _copy_tables(gradebook: api.Gradebook, path: Path) -> None:
    present = inspect(gradebook.db.connection()).get_table_names()
    with api.Gradebook(f"sqlite:///{path}") as copy:
        TABLES.create_all(copy.engine)
        for table in [*api.Base.metadata.sorted_tables, *TABLES.sorted_tables]:
            if table.name in present and (rows := gradebook.db.execute(select(table)).all()):
                copy.db.execute(delete(table))
                copy.db.execute(insert(table), [row._asdict() for row in rows])
        copy.db.commit()
