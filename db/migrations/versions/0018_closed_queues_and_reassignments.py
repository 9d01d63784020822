"""Closed and archived queues, closed slots, and reassignments of items."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("queues", sa.Column("closed_at", TIME))
    op.add_column("queues", sa.Column("archived_at", TIME))
    op.add_column("slots", sa.Column("closed_at", TIME))
    op.create_table(
        "reassignments",
        sa.Column("id", ID, nullable=False),
        sa.Column("item_id", ID, nullable=False),
        sa.Column("assignee_id", ID),
        sa.Column("last_judgment_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_id"], ["queue_items.id"], name=op.f("fk_reassignments_item_id")
        ),
        sa.ForeignKeyConstraint(
            ["assignee_id"], ["reviewers.id"], name=op.f("fk_reassignments_assignee_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reassignments")),
    )
    for column in ("item_id", "assignee_id"):
        op.create_index(op.f(f"ix_reassignments_{column}"), "reassignments", [column])
