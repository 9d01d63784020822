"""Controls, what each reviewer is handed in a queue that has some, and the labels on them."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _refers(table: str, column: str, to: str, ondelete: str | None = None) -> sa.Constraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint([column], [f"{to}.id"], name=name, ondelete=ondelete)


def upgrade() -> None:
    op.create_table(
        "controls",
        sa.Column("id", ID, nullable=False),
        sa.Column("queue_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("item_id", ID, nullable=False),
        _refers("controls", "queue_id", "queues", "CASCADE"),
        _refers("controls", "item_id", "queue_items", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_controls")),
        sa.UniqueConstraint("queue_id", "item_id", name=op.f("uq_controls_queue_id_item_id")),
    )
    op.create_table(
        "handouts",
        sa.Column("id", ID, nullable=False, autoincrement=False),
        sa.Column("queue_id", ID, nullable=False),
        sa.Column("reviewer_id", ID, nullable=False),
        sa.Column("item_id", ID, nullable=False),
        sa.Column("is_control", sa.Boolean(), nullable=False),
        sa.Column("place", sa.Integer()),
        _refers("handouts", "queue_id", "queues", "CASCADE"),
        _refers("handouts", "reviewer_id", "reviewers", "CASCADE"),
        _refers("handouts", "item_id", "queue_items", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_handouts")),
        sa.UniqueConstraint(
            *("queue_id", "reviewer_id", "is_control", "item_id"),
            name=op.f("uq_handouts_queue_id_reviewer_id_is_control_item_id"),
        ),
    )
    op.create_table(
        "control_labels",
        sa.Column("id", ID, nullable=False),
        sa.Column("handout_id", ID, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("token", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        _refers("control_labels", "handout_id", "handouts"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_control_labels")),
        sa.UniqueConstraint("token", name=op.f("uq_control_labels_token")),
    )
    for table, column in (
        ("controls", "item_id"),
        ("handouts", "reviewer_id"),
        ("handouts", "item_id"),
        ("control_labels", "handout_id"),
    ):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
