"""Fixes that were tried on a copy of a database."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "fix_trials",
        sa.Column("id", ID, nullable=False),
        sa.Column("database", sa.Text(), nullable=False),
        sa.Column("fix_key", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("report", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_fix_trials")),
    )
    op.create_index(op.f("ix_fix_trials_database"), "fix_trials", ["database"], unique=False)
