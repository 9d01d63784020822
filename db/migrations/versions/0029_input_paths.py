"""A run keeps the paths of the files that it was read from."""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.add_column("runs", sa.Column("input_paths", sa.Text(), nullable=True))
