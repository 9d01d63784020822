"""The saved set-up of each database's checks, and the name that a diagnosis was made under."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.create_table(
        "database_setups",
        sa.Column("database", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("database", name=op.f("pk_database_setups")),
    )
    op.add_column("diagnoses", sa.Column("name", sa.Text()))
