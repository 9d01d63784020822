"""Streams: runs that an application adds to, with its users' feedback."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _goes_with(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "streams",
        sa.Column("run_id", ID, nullable=False, autoincrement=False),
        sa.Column("token_hash", sa.Text(), nullable=True),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("scored_to", sa.BigInteger(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_streams")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_streams_token_hash")),
        _goes_with("streams", "run_id", "runs"),
    )
    op.create_table(
        "stream_records",
        sa.Column("output_id", ID, nullable=False, autoincrement=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("logged_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user_hash", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("output_id", name=op.f("pk_stream_records")),
        sa.UniqueConstraint("run_id", "key", name=op.f("uq_stream_records_run_id_key")),
        _goes_with("stream_records", "output_id", "outputs"),
        _goes_with("stream_records", "run_id", "runs"),
    )
    op.create_index(
        op.f("ix_stream_records_run_id_logged_at"), "stream_records", ["run_id", "logged_at"]
    )
    op.create_table(
        "feedback",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("kind IN ('thumbs', 'click', 'report')", name=op.f("ck_feedback_kind")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_feedback")),
        sa.UniqueConstraint("run_id", "key", "token", name=op.f("uq_feedback_run_id_key_token")),
        _goes_with("feedback", "run_id", "runs"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pending_spans",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("trace_id", sa.Text(), nullable=False),
        sa.Column("span_id", sa.Text(), nullable=False),
        sa.Column("span", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "trace_id", "span_id", name=op.f("pk_pending_spans")),
        _goes_with("pending_spans", "run_id", "runs"),
    )
