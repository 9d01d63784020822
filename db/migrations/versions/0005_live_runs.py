"""Runs of live systems: where they came from, and the answers that wait for their run."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("runs", sa.Column("provenance", sa.Text(), nullable=True))
    op.create_table(
        "pending_outputs",
        sa.Column("asking", sa.Text(), nullable=False),
        sa.Column("case_key", sa.Text(), nullable=False),
        sa.Column("output", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("asking", "case_key", name=op.f("pk_pending_outputs")),
    )
