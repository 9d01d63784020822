"""For large runs: importing in steps, and a finished metric's values in one row."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("runs", sa.Column("staged_at", sa.DateTime(timezone=True), nullable=True))
    op.create_table(
        "packed_scores",
        sa.Column("run_metric_id", ID, nullable=False, autoincrement=False),
        sa.Column("arrays", sa.Text(), nullable=False),
        sa.Column("patterns", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_metric_id", name=op.f("pk_packed_scores")),
        sa.ForeignKeyConstraint(
            ["run_metric_id"],
            ["aggregates.run_metric_id"],
            name=op.f("fk_packed_scores_run_metric_id"),
            ondelete="CASCADE",
        ),
    )
