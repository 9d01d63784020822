"""Runs as experiments: a note, archiving, former names, and a dataset's pinned baseline."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _run_key(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_run_id")
    return sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    op.add_column("runs", sa.Column("note", sa.Text()))
    op.add_column("runs", sa.Column("archived_at", sa.DateTime(timezone=True)))
    op.add_column("runs", sa.Column("shape", sa.Text()))

    op.create_table(
        "former_run_names",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("run_id", ID, nullable=False),
        _run_key("former_run_names"),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_former_run_names")),
    )
    op.create_index(op.f("ix_former_run_names_run_id"), "former_run_names", ["run_id"])

    op.create_table(
        "baselines",
        sa.Column("dataset_id", ID, autoincrement=False, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_baselines_dataset_id")
        ),
        _run_key("baselines"),
        sa.PrimaryKeyConstraint("dataset_id", name=op.f("pk_baselines")),
        sa.UniqueConstraint("run_id", name=op.f("uq_baselines_run_id")),
    )
