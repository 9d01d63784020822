"""A corpus can be hidden, while it is being written or deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    op.add_column("corpora", sa.Column("staged_at", sa.DateTime(timezone=True), nullable=True))
