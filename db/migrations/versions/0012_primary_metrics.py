"""The primary metrics that a user has named for a dataset."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("primary_metrics", sa.Text(), nullable=True))
