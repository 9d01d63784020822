"""Named judges with their versions and verdicts, and requests for an adjudication."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _reference(table: str, column: str, to: str, on_delete: str | None) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint([column], [f"{to}.id"], name=name, ondelete=on_delete)


def _index(table: str, column: str) -> None:
    op.create_index(op.f(f"ix_{table}_{column}"), table, [column])


def upgrade() -> None:
    op.create_table(
        "judges",
        _required("id", ID),
        _required("name", sa.Text()),
        _required("mode", sa.Text()),
        _required("criterion", sa.Text()),
        sa.Column("queue_id", ID),
        _required("in_force", sa.Integer()),
        _reference("judges", "queue_id", "queues", "SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_judges")),
        sa.UniqueConstraint("name", name=op.f("uq_judges_name")),
    )
    _index("judges", "queue_id")

    op.create_table(
        "judge_versions",
        _required("id", ID),
        _required("judge_id", ID),
        _required("number", sa.Integer()),
        _required("definition", sa.Text()),
        _required("origin", sa.Text()),
        sa.Column("parent", sa.Integer()),
        sa.Column("author", sa.Text()),
        _required("created_at", sa.DateTime(timezone=True)),
        _reference("judge_versions", "judge_id", "judges", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_judge_versions")),
        sa.UniqueConstraint("judge_id", "number", name=op.f("uq_judge_versions_judge_id_number")),
        sqlite_autoincrement=True,
    )

    op.create_table(
        "judge_verdicts",
        _required("version_id", ID),
        _required("asking", sa.Text()),
        _required("key", sa.Text()),
        _required("output_id", ID),
        sa.Column("rival_id", ID),
        _required("verdict", sa.Text()),
        _reference("judge_verdicts", "version_id", "judge_versions", "CASCADE"),
        _reference("judge_verdicts", "output_id", "outputs", "CASCADE"),
        _reference("judge_verdicts", "rival_id", "outputs", "CASCADE"),
        sa.PrimaryKeyConstraint("version_id", "asking", "key", name=op.f("pk_judge_verdicts")),
    )
    _index("judge_verdicts", "output_id")
    _index("judge_verdicts", "rival_id")

    op.create_table(
        "test_looks",
        _required("id", ID),
        _required("queue_id", ID),
        _required("criterion", sa.Text()),
        sa.Column("author", sa.Text()),
        _required("created_at", sa.DateTime(timezone=True)),
        _reference("test_looks", "queue_id", "queues", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_test_looks")),
    )
    _index("test_looks", "queue_id")

    op.create_table(
        "adjudication_requests",
        _required("id", ID),
        _required("item_id", ID),
        _required("reason", sa.Text()),
        sa.Column("author", sa.Text()),
        _required("created_at", sa.DateTime(timezone=True)),
        _reference("adjudication_requests", "item_id", "queue_items", None),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_adjudication_requests")),
    )
    _index("adjudication_requests", "item_id")
