"""Withdrawn dataset versions, and the version on which each change of a draft was made."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("dataset_versions", sa.Column("withdrawn_at", sa.DateTime(timezone=True)))
    op.add_column("dataset_versions", sa.Column("withdrawn_by", sa.Text()))
    op.add_column("dataset_changes", sa.Column("base_number", sa.Integer()))
    # Until now, a change was always made on the last version published before it.
    op.execute(
        """
        UPDATE dataset_changes SET base_number = (
            SELECT max(number) FROM dataset_versions
            WHERE dataset_versions.dataset_id = dataset_changes.dataset_id
              AND dataset_versions.created_at <= dataset_changes.created_at
        )
        """
    )
