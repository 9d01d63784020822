"""Repeats of a case, and the number of distinct cases behind an aggregate."""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# The id that a row without one got from its question, numbered from its second time on.
DERIVED_ID = re.compile(r"(q-[0-9a-f]{12})(-\d+)?")


def upgrade() -> None:
    repeats = op.create_table(
        "repeats",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("output_id", ID, nullable=False),
        sa.Column("first_output_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_repeats_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "output_id", name=op.f("pk_repeats")),
        sqlite_with_rowid=False,
    )
    op.add_column(
        "runs", sa.Column("later_repeats", sa.Integer(), nullable=False, server_default="0")
    )
    op.add_column("aggregates", sa.Column("distinct_cases", sa.Integer()))
    op.add_column("aggregates", sa.Column("units", sa.Integer()))
    op.add_column(
        "aggregates",
        sa.Column("is_outdated", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    for run_id in _runs_that_ask_twice():
        op.bulk_insert(repeats, _repeats_of(run_id))
    op.execute(
        "UPDATE runs SET later_repeats = (SELECT count(*) FROM repeats WHERE run_id = runs.id)"
    )
    op.execute(
        "UPDATE aggregates SET is_outdated = true WHERE run_metric_id IN ("
        "SELECT id FROM run_metrics WHERE run_id IN ("
        "SELECT run_id FROM repeats UNION SELECT run_id FROM slices WHERE tag = 'conversation_id'))"
    )


def _runs_that_ask_twice() -> list[int]:
    query = (
        "SELECT DISTINCT run_id FROM outputs JOIN cases ON cases.id = case_id "
        "WHERE key LIKE 'q-____________-%' AND run_id NOT IN (SELECT run_id FROM streams)"
    )
    return list(op.get_bind().scalars(sa.text(query)))


def _repeats_of(run_id: int) -> list[dict[str, int]]:
    """The rows of a file without ids that have an earlier row's question and golden fields."""
    query = (
        "SELECT outputs.id, key, CAST(cases.fields AS TEXT) FROM outputs "
        "JOIN cases ON cases.id = case_id WHERE run_id = :run ORDER BY outputs.id"
    )
    firsts: dict[tuple[str, str], int] = {}
    rows = []
    for output_id, key, fields_json in op.get_bind().execute(sa.text(query), {"run": run_id}):
        fields = json.loads(fields_json)
        derived = DERIVED_ID.fullmatch(key)
        if derived and "conversation_id" not in fields.pop("tags", {}):
            first = firsts.setdefault((derived[1], json.dumps(fields, sort_keys=True)), output_id)
            if first != output_id:
                rows.append({"run_id": run_id, "output_id": output_id, "first_output_id": first})
    return rows
