"""Items that take their labels from another item with the same answer."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "reused_labels",
        sa.Column("item_id", ID, autoincrement=False, nullable=False),
        sa.Column("source_id", ID, nullable=False),
        *(
            sa.ForeignKeyConstraint(
                [column],
                ["queue_items.id"],
                name=op.f(f"fk_reused_labels_{column}"),
                ondelete="CASCADE",
            )
            for column in ("item_id", "source_id")
        ),
        sa.PrimaryKeyConstraint("item_id", name=op.f("pk_reused_labels")),
    )
    op.create_index(op.f("ix_reused_labels_source_id"), "reused_labels", ["source_id"])
