"""The themes of reviewers' comments."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "themes",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded_name", sa.Text(), nullable=False),
        sa.Column("is_complaint", sa.Boolean(), nullable=False),
        sa.Column("is_kept", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_themes")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_themes_folded_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "comment_themes",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("theme_id", ID),
        sa.Column("placed_by", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "placed_by IN ('wording', 'judge', 'person')", name=op.f("ck_comment_themes_placed_by")
        ),
        sa.ForeignKeyConstraint(
            ["theme_id"], ["themes.id"], name=op.f("fk_comment_themes_theme_id")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_comment_themes")),
    )
    op.create_index(op.f("ix_comment_themes_theme_id"), "comment_themes", ["theme_id"])
