"""Repeats of a case, and the number of distinct cases behind an aggregate."""

import json
import re

import sqlalchemy as sa
from alembic import op

from ragjury._records.repeats import first_repeats

revision = "0019"
down_revision = "0018"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
WHOLE_NUMBER = re.compile(r"[0-9]{1,9}(\.0+)?")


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
    _mark_tags_named_like_steps()
    for run_id in _runs_that_may_repeat():
        op.bulk_insert(repeats, _repeats_of(run_id))
    op.execute(
        "UPDATE runs SET later_repeats = (SELECT count(*) FROM repeats WHERE run_id = runs.id)"
    )
    op.execute(
        "UPDATE aggregates SET is_outdated = true WHERE run_metric_id IN ("
        "SELECT id FROM run_metrics WHERE run_id IN ("
        "SELECT run_id FROM repeats UNION SELECT run_id FROM slices WHERE tag = 'conversation_id'))"
    )


def _runs_that_may_repeat() -> list[int]:
    query = (
        "SELECT run_id FROM outputs JOIN cases ON cases.id = case_id "
        "WHERE key LIKE 'q-____________-%' UNION SELECT run_id FROM slices WHERE tag = 'repeat' "
        "EXCEPT SELECT run_id FROM streams"
    )
    return list(op.get_bind().scalars(sa.text(query)))


def _repeats_of(run_id: int) -> list[dict[str, int]]:
    """A stored run's repeats, by the rule for a new run, since the two must pair."""
    query = (
        "SELECT outputs.id, key, question, cases.fields, outputs.fields FROM outputs "
        "JOIN cases ON cases.id = case_id WHERE run_id = :run ORDER BY outputs.id"
    )
    output_ids, rows, numbers = [], [], []
    stored = op.get_bind().execute(sa.text(query), {"run": run_id})
    for output_id, key, question, golden_json, output_json in stored:
        golden = json.loads(golden_json) | {"id": key}
        if question is not None:
            golden["question"] = question
        tags = json.loads(output_json).get("tags", {}) | golden.get("tags", {})
        output_ids.append(output_id)
        rows.append(golden)
        numbers.append(tags.get("repeat"))
    # A tag `repeat` numbers the attempts only if it holds nothing but whole numbers.
    is_numbered = all(WHOLE_NUMBER.fullmatch(str(n)) for n in numbers if n is not None)
    outputs = [{"repeat": float(n)} if is_numbered and n is not None else {} for n in numbers]
    firsts = first_repeats(list(zip(rows, outputs, strict=True)))
    return [
        {"run_id": run_id, "output_id": output_ids[later], "first_output_id": output_ids[first]}
        for later, first in firsts.items()
    ]


def _mark_tags_named_like_steps() -> None:
    """Until now, a column `steps` or `tool_calls` was always a tag."""
    runs = sa.table("runs", sa.column("id"), sa.column("columns"))
    for run_id, columns_json in op.get_bind().execute(runs.select()).all():
        columns = json.loads(columns_json)
        if marks := [f"tags.{name}" for name in ("steps", "tool_calls") if name in columns]:
            marked = json.dumps(columns + marks)
            op.execute(runs.update().filter_by(id=run_id).values(columns=marked))
