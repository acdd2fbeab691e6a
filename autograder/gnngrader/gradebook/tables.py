"""What nbgrader has no column for. It lives in its gradebook, so that one commit covers both.

No function here commits.
"""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any, TypeVar

from nbgrader import api
from sqlalchemy import (
    JSON,
    Column,
    DateTime,
    Float,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    delete,
    insert,
    inspect,
    select,
    update,
)

TABLES = MetaData()


def _table(name: str, *columns: Column[Any], one_each: bool = True) -> Table:
    owner = (Column(key, String(128), primary_key=one_each) for key in ("student", "lesson"))
    return Table(name, TABLES, *owner, *columns)


@dataclass(frozen=True)
class Entry:
    """How a submission was last graded. Equal digests mean that grading again would not differ."""

    student: str
    lesson: str
    status: str
    notes: list[str]
    work_digest: str
    grader_digest: str


@dataclass(frozen=True)
class Basis:
    """What a submission's scores and marks were given for."""

    student: str
    lesson: str
    work_digest: str
    master_digest: str
    # By "notebook/grade_id": the digest of its "answer", its "most" points and its "auto" score.
    cells: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Reopened:
    """A mark as it stood when what it was given for changed."""

    student: str
    lesson: str
    cell: str
    mark: float | None
    extra_credit: float | None
    most: float
    comment: str | None
    cause: str
    time: datetime


@dataclass(frozen=True)
class Deadline:
    """A student's own due date, in UTC, as a course system's sheet gives it."""

    student: str
    lesson: str
    until: datetime


_TABLE_OF: dict[type, Table] = {
    Entry: _table(
        "gnncourse_result_v1",
        Column("status", String(16), nullable=False),
        Column("notes", JSON, nullable=False),
        Column("work_digest", String(64), nullable=False),
        Column("grader_digest", String(64), nullable=False),
    ),
    Basis: _table(
        "gnncourse_basis_v1",
        Column("work_digest", String(64), nullable=False),
        Column("master_digest", String(64), nullable=False),
        Column("cells", JSON, nullable=False),
    ),
    Reopened: _table(
        "gnncourse_reopened_v1",
        Column("number", Integer, primary_key=True),
        Column("cell", Text, nullable=False),
        Column("mark", Float),
        Column("extra_credit", Float),
        Column("most", Float, nullable=False),
        Column("comment", Text),
        Column("cause", Text, nullable=False),
        Column("time", DateTime, nullable=False),
        one_each=False,
    ),
    Deadline: _table("gnncourse_deadline_v1", Column("until", DateTime, nullable=False)),
}
Stored = TypeVar("Stored", Entry, Basis, Reopened, Deadline)


def rows(gradebook: api.Gradebook, kind: type[Stored], lesson: str) -> list[Stored]:
    """Oldest first. Reading makes no table, so a gradebook may be read-only."""
    table = _TABLE_OF[kind]
    if not inspect(gradebook.db.connection()).has_table(table.name):
        return []
    columns = (table.c[field.name] for field in fields(kind))
    query = select(*columns).where(table.c.lesson == lesson).order_by(*table.primary_key)
    return [kind(**row) for row in gradebook.db.execute(query).mappings()]


def by_student(gradebook: api.Gradebook, kind: type[Stored], lesson: str) -> dict[str, Stored]:
    return {row.student: row for row in rows(gradebook, kind, lesson)}


def save(gradebook: api.Gradebook, row: Entry | Basis | Reopened | Deadline) -> None:
    """Reopened marks add up. Any other row replaces the student's last."""
    if not isinstance(row, Reopened):
        forget(gradebook, type(row), row.lesson, row.student)
    gradebook.db.execute(insert(_made(gradebook, type(row))).values(**asdict(row)))


def forget(gradebook: api.Gradebook, kind: type, lesson: str, student: str) -> None:
    table = _made(gradebook, kind)
    gradebook.db.execute(delete(table).filter_by(student=student, lesson=lesson))


def rename_student(gradebook: api.Gradebook, lesson: str, old: str, new: str) -> None:
    for table in (_made(gradebook, kind) for kind in _TABLE_OF):
        gradebook.db.execute(
            update(table).filter_by(student=old, lesson=lesson).values(student=new)
        )


def _made(gradebook: api.Gradebook, kind: type) -> Table:
    _TABLE_OF[kind].create(gradebook.db.connection(), checkfirst=True)
    return _TABLE_OF[kind]
