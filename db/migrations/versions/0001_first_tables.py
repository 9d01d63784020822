"""Golden data, runs, scores and judgments."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)
INSERT_ONLY = ("judgments", "judgment_values", "rubrics")


def upgrade() -> None:
    create_tables()
    refuse_changes()


def refuse_changes() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for table in INSERT_ONLY:
            for change in ("update", "delete"):
                op.execute(
                    f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{table} is insert-only'); END"
                )
        return
    op.execute(
        "CREATE FUNCTION ragjury_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "RAISE integrity_constraint_violation USING MESSAGE = TG_TABLE_NAME || ' is insert-only'; "
        "END $$"
    )
    for table in INSERT_ONLY:
        op.execute(
            f"CREATE TRIGGER {table}_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "EXECUTE FUNCTION ragjury_refuse_change()"
        )


def create_tables() -> None:
    op.create_table(
        "cases",
        sa.Column("id", ID, nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=True),
        sa.Column("fields", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cases")),
        sa.UniqueConstraint("hash", name=op.f("uq_cases_hash")),
    )
    op.create_index(op.f("ix_cases_key"), "cases", ["key"], unique=False)
    op.create_table(
        "chunks",
        sa.Column("id", ID, nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_chunks")),
        sa.UniqueConstraint("hash", name=op.f("uq_chunks_hash")),
    )
    op.create_table(
        "datasets",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_datasets")),
        sa.UniqueConstraint("name", name=op.f("uq_datasets_name")),
    )
    op.create_table(
        "measures",
        sa.Column("id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("by_majority", sa.Boolean(), nullable=False),
        sa.Column("declaration", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_measures")),
        sa.UniqueConstraint("key", name=op.f("uq_measures_key")),
        sa.UniqueConstraint("name", name=op.f("uq_measures_name")),
    )
    op.create_table(
        "reviewers",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded_name", sa.Text(), nullable=False),
        sa.Column("is_model", sa.Boolean(), nullable=False),
        sa.Column("disabled_at", TIME, nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reviewers")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_reviewers_folded_name")),
    )
    op.create_table(
        "rubrics",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("definition", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rubrics")),
        sa.UniqueConstraint("name", "version", name=op.f("uq_rubrics_name_version")),
    )
    op.create_table(
        "dataset_versions",
        sa.Column("id", ID, nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("questions_fingerprint", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_dataset_versions_dataset_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_dataset_versions")),
        sa.UniqueConstraint(
            "dataset_id", "number", name=op.f("uq_dataset_versions_dataset_id_number")
        ),
    )
    op.create_index(
        op.f("ix_dataset_versions_fingerprint"), "dataset_versions", ["fingerprint"], unique=False
    )
    op.create_table(
        "queues",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("rubric_id", ID, nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.CheckConstraint("mode IN ('answers', 'pairs', 'passages')", name=op.f("ck_queues_mode")),
        sa.ForeignKeyConstraint(["rubric_id"], ["rubrics.id"], name=op.f("fk_queues_rubric_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_queues")),
        sa.UniqueConstraint("name", name=op.f("uq_queues_name")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_queues_rubric_id"), "queues", ["rubric_id"], unique=False)
    op.create_table(
        "dataset_members",
        sa.Column("version_id", ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("case_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name=op.f("fk_dataset_members_case_id")),
        sa.ForeignKeyConstraint(
            ["version_id"], ["dataset_versions.id"], name=op.f("fk_dataset_members_version_id")
        ),
        sa.PrimaryKeyConstraint("version_id", "position", name=op.f("pk_dataset_members")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_dataset_members_case_id"), "dataset_members", ["case_id"], unique=False
    )
    op.create_table(
        "runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version_id", ID, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("cases", sa.Integer(), nullable=False),
        sa.Column("columns", sa.Text(), nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id"], ["dataset_versions.id"], name=op.f("fk_runs_version_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sa.UniqueConstraint("name", name=op.f("uq_runs_name")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_runs_version_id"), "runs", ["version_id"], unique=False)
    op.create_table(
        "outputs",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("case_id", ID, nullable=False),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("fields", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name=op.f("fk_outputs_case_id")),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_outputs_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outputs")),
        sa.UniqueConstraint("case_id", "run_id", name=op.f("uq_outputs_case_id_run_id")),
    )
    op.create_index(op.f("ix_outputs_run_id_id"), "outputs", ["run_id", "id"], unique=False)
    op.create_table(
        "run_metrics",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("declaration", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_run_metrics_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_run_metrics")),
        sa.UniqueConstraint("run_id", "name", name=op.f("uq_run_metrics_run_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "slices",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("cases", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_slices_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_slices")),
        sa.UniqueConstraint("run_id", "tag", "value", name=op.f("uq_slices_run_id_tag_value")),
    )
    op.create_table(
        "aggregates",
        sa.Column("run_metric_id", ID, nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("low", sa.Double(), nullable=True),
        sa.Column("high", sa.Double(), nullable=True),
        sa.Column("scored", sa.Integer(), nullable=False),
        sa.Column("skipped", sa.Integer(), nullable=False),
        sa.Column("errors", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_metric_id"],
            ["run_metrics.id"],
            name=op.f("fk_aggregates_run_metric_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("run_metric_id", name=op.f("pk_aggregates")),
    )
    op.create_table(
        "queue_items",
        sa.Column("id", ID, nullable=False),
        sa.Column("queue_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("output_id", ID, nullable=False),
        sa.Column("rival_id", ID, nullable=True),
        sa.Column("passage_rank", sa.Integer(), nullable=True),
        sa.Column("sampling", sa.Text(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["output_id"], ["outputs.id"], name=op.f("fk_queue_items_output_id")
        ),
        sa.ForeignKeyConstraint(["queue_id"], ["queues.id"], name=op.f("fk_queue_items_queue_id")),
        sa.ForeignKeyConstraint(["rival_id"], ["outputs.id"], name=op.f("fk_queue_items_rival_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_queue_items")),
        sa.UniqueConstraint("queue_id", "key", name=op.f("uq_queue_items_queue_id_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_queue_items_output_id"), "queue_items", ["output_id"], unique=False)
    op.create_index(op.f("ix_queue_items_rival_id"), "queue_items", ["rival_id"], unique=False)
    op.create_table(
        "retrievals",
        sa.Column("output_id", ID, nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("passage_id", sa.Text(), nullable=True),
        sa.Column("chunk_id", ID, nullable=True),
        sa.ForeignKeyConstraint(["chunk_id"], ["chunks.id"], name=op.f("fk_retrievals_chunk_id")),
        sa.ForeignKeyConstraint(
            ["output_id"], ["outputs.id"], name=op.f("fk_retrievals_output_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("output_id", "rank", name=op.f("pk_retrievals")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "score_notes",
        sa.Column("run_metric_id", ID, nullable=False),
        sa.Column("output_id", ID, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("spans", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_metric_id"],
            ["run_metrics.id"],
            name=op.f("fk_score_notes_run_metric_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("run_metric_id", "output_id", name=op.f("pk_score_notes")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "scores",
        sa.Column("run_metric_id", ID, nullable=False),
        sa.Column("output_id", ID, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("note_of", ID, nullable=True),
        sa.CheckConstraint(
            "(status = 'ok') = (value IS NOT NULL)", name=op.f("ck_scores_value_only_when_ok")
        ),
        sa.CheckConstraint("status IN ('ok', 'skipped', 'error')", name=op.f("ck_scores_status")),
        sa.CheckConstraint("value BETWEEN -1e300 AND 1e300", name=op.f("ck_scores_finite")),
        sa.ForeignKeyConstraint(
            ["run_metric_id"],
            ["run_metrics.id"],
            name=op.f("fk_scores_run_metric_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("run_metric_id", "output_id", name=op.f("pk_scores")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "slice_members",
        sa.Column("slice_id", ID, nullable=False),
        sa.Column("output_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["slice_id"], ["slices.id"], name=op.f("fk_slice_members_slice_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("slice_id", "output_id", name=op.f("pk_slice_members")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "judgments",
        sa.Column("id", ID, nullable=False),
        sa.Column("item_id", ID, nullable=False),
        sa.Column("reviewer_id", ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("answers", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("spans", sa.Text(), nullable=False),
        sa.Column("duration_ms", sa.Integer(), nullable=True),
        sa.Column("token", sa.Text(), nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.CheckConstraint("kind IN ('label', 'ruling')", name=op.f("ck_judgments_kind")),
        sa.CheckConstraint(
            "state IN ('given', 'skipped', 'withdrawn')", name=op.f("ck_judgments_state")
        ),
        sa.ForeignKeyConstraint(["item_id"], ["queue_items.id"], name=op.f("fk_judgments_item_id")),
        sa.ForeignKeyConstraint(
            ["reviewer_id"], ["reviewers.id"], name=op.f("fk_judgments_reviewer_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_judgments")),
        sa.UniqueConstraint(
            "item_id",
            "reviewer_id",
            "revision",
            name=op.f("uq_judgments_item_id_reviewer_id_revision"),
        ),
        sa.UniqueConstraint("token", name=op.f("uq_judgments_token")),
    )
    op.create_index(op.f("ix_judgments_reviewer_id"), "judgments", ["reviewer_id"], unique=False)
    op.create_table(
        "slots",
        sa.Column("id", ID, nullable=False),
        sa.Column("queue_id", ID, nullable=False),
        sa.Column("item_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("reviewer_id", ID, nullable=True),
        sa.Column("leased_until", TIME, nullable=True),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["queue_items.id"], name=op.f("fk_slots_item_id")),
        sa.ForeignKeyConstraint(["queue_id"], ["queues.id"], name=op.f("fk_slots_queue_id")),
        sa.ForeignKeyConstraint(
            ["reviewer_id"], ["reviewers.id"], name=op.f("fk_slots_reviewer_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_slots")),
        sa.UniqueConstraint("item_id", "number", name=op.f("uq_slots_item_id_number")),
        sa.UniqueConstraint("item_id", "reviewer_id", name=op.f("uq_slots_item_id_reviewer_id")),
    )
    op.create_index(
        op.f("ix_slots_queue_id_done_id"), "slots", ["queue_id", "done", "id"], unique=False
    )
    op.create_index(op.f("ix_slots_reviewer_id"), "slots", ["reviewer_id"], unique=False)
    op.create_table(
        "judgment_values",
        sa.Column("judgment_id", ID, nullable=False),
        sa.Column("measure_id", ID, nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["judgment_id"], ["judgments.id"], name=op.f("fk_judgment_values_judgment_id")
        ),
        sa.ForeignKeyConstraint(
            ["measure_id"], ["measures.id"], name=op.f("fk_judgment_values_measure_id")
        ),
        sa.PrimaryKeyConstraint("judgment_id", "measure_id", name=op.f("pk_judgment_values")),
    )
    op.create_index(
        op.f("ix_judgment_values_measure_id"), "judgment_values", ["measure_id"], unique=False
    )
