"""Packed copies of a stream's rows."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "stream_blocks",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("number", ID, nullable=False),
        sa.Column("run_metric_id", ID, nullable=True),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("arrays", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_stream_blocks_run_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_metric_id"],
            ["run_metrics.id"],
            name=op.f("fk_stream_blocks_run_metric_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("run_id", "part", "number", name=op.f("pk_stream_blocks")),
    )
    op.create_index(op.f("ix_stream_blocks_run_metric_id"), "stream_blocks", ["run_metric_id"])
