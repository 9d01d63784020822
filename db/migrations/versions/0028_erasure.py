"""Erasing production records: the log, what replies are about, and labels that may lose text."""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)

KEPT_COLUMNS = (
    *("id", "item_id", "reviewer_id", "revision", "kind", "state"),
    *("flagged", "spans", "duration_ms", "token", "created_at"),
)
ITEM_IS_ERASED = """EXISTS (
    SELECT 1 FROM cases
     WHERE substr(cases.key, 1, 7) = 'erased-' AND length(cases.key) = 39
       AND cases.id IN (
           SELECT o.case_id FROM queue_items i JOIN outputs o ON o.id IN (i.output_id, i.rival_id)
            WHERE i.id = OLD.item_id
            UNION ALL
           SELECT case_id FROM queued_cases WHERE item_id = OLD.item_id))"""
ITS_RUBRIC = """queue_items i JOIN queues q ON q.id = i.queue_id
    JOIN rubrics r ON r.id = q.rubric_id"""


def upgrade() -> None:
    op.create_table(
        "erasures",
        sa.Column("id", ID, nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("stream", sa.Text(), nullable=True),
        sa.Column("author", sa.Text(), nullable=True),
        sa.Column("found", sa.Integer(), nullable=False),
        sa.Column("erased", sa.Integer(), nullable=False),
        sa.Column("leftovers", sa.Text(), nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("touched_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_erasures")),
    )
    op.create_table(
        "erased_ids",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_erased_ids_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "key", name=op.f("pk_erased_ids")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "reply_subjects",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["replies.key"], name=op.f("fk_reply_subjects_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", "subject", name=op.f("pk_reply_subjects")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_reply_subjects_subject"), "reply_subjects", ["subject"])
    op.create_index(op.f("ix_retrievals_chunk_id"), "retrievals", ["chunk_id"])
    op.create_index(op.f("ix_dataset_changes_case_id"), "dataset_changes", ["case_id"])
    op.add_column("streams", sa.Column("retention_applied_at", TIME, nullable=True))
    if op.get_bind().dialect.name == "sqlite":
        allow_losing_text_on_sqlite()
    else:
        allow_losing_text_on_postgres()


def allow_losing_text_on_sqlite() -> None:
    the_rest_stays = " AND ".join(f"NEW.{name} IS OLD.{name}" for name in KEPT_COLUMNS)
    op.execute("DROP TRIGGER judgments_no_update")
    op.execute(f"""
        CREATE TRIGGER judgments_no_update BEFORE UPDATE ON judgments
        WHEN NOT (
            {the_rest_stays} AND NEW.comment = '' AND {ITEM_IS_ERASED}
            AND json_type(NEW.answers) = 'object'
            AND NOT EXISTS (
                SELECT key, type, value FROM json_each(NEW.answers)
                EXCEPT SELECT key, type, value FROM json_each(OLD.answers))
            AND NOT EXISTS (
                SELECT key FROM json_each(OLD.answers)
                EXCEPT SELECT key FROM json_each(NEW.answers)
                EXCEPT SELECT json_extract(c.value, '$.name')
                         FROM {ITS_RUBRIC}, json_each(r.definition, '$.criteria') c
                        WHERE i.id = OLD.item_id AND json_extract(c.value, '$.type') = 'comment'))
        BEGIN SELECT RAISE(ABORT, 'judgments is insert-only'); END""")


def allow_losing_text_on_postgres() -> None:
    new, old = (", ".join(f"{row}.{name}" for name in KEPT_COLUMNS) for row in ("NEW", "OLD"))
    op.execute(f"""
        CREATE FUNCTION ragjury_lose_only_text() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF ({new}) IS NOT DISTINCT FROM ({old}) AND NEW.comment = '' AND {ITEM_IS_ERASED}
               AND CAST(NEW.answers AS jsonb) = CAST(OLD.answers AS jsonb) - ARRAY(
                   SELECT c ->> 'name'
                     FROM {ITS_RUBRIC},
                          jsonb_array_elements(CAST(r.definition AS jsonb) -> 'criteria') c
                    WHERE i.id = OLD.item_id AND c ->> 'type' = 'comment')
            THEN RETURN NEW; END IF;
            RAISE integrity_constraint_violation USING MESSAGE = 'judgments is insert-only';
        END $$""")
    op.execute("DROP TRIGGER judgments_no_change ON judgments")
    op.execute(
        "CREATE TRIGGER judgments_no_change BEFORE DELETE OR TRUNCATE ON judgments "
        "EXECUTE FUNCTION ragjury_refuse_change()"
    )
    op.execute(
        "CREATE TRIGGER judgments_no_update BEFORE UPDATE ON judgments FOR EACH ROW "
        "EXECUTE FUNCTION ragjury_lose_only_text()"
    )
