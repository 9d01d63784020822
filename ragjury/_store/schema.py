"""The tables of the store. `db/migrations` creates them, and a test checks that the two agree."""

import json
from datetime import UTC, datetime
from typing import Any, get_args

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
)

from ragjury._records.job import JobState


class UtcTime(TypeDecorator[datetime]):
    """A time that is always stored and returned in UTC, with its zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        # SQLite gives back the UTC time that it was handed, without its zone.
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Json(TypeDecorator[Any]):
    """JSON that is stored as plain text on both databases.

    That keeps the order of the keys, and lets COPY load it.
    """

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else to_json(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def now() -> datetime:
    """Return the current time in UTC."""
    return datetime.now(UTC)


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

# SQLite numbers rows by itself only for a key that is spelled INTEGER.
_Id = BigInteger().with_variant(Integer, "sqlite")


def _id() -> Column[int]:
    return Column("id", _Id, primary_key=True)


def _required(name: str, column_type: Any, **options: Any) -> Column[Any]:
    return Column(name, column_type, nullable=False, **options)


def _foreign_key(name: str, table: str, *, cascade: bool = False, **options: Any) -> Column[int]:
    key = ForeignKey(f"{table}.id", ondelete="CASCADE" if cascade else None)
    return Column(name, _Id, key, **{"nullable": False, **options})


def _created_at() -> Column[datetime]:
    return _required("created_at", UtcTime, default=now)


def _one_of(column: str, *values: str) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(map(repr, values))})", name=column)


# --- Golden data. A case never changes: an edit makes a new case in a new version. ---

datasets = Table(
    "datasets",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _created_at(),
    # The names that a user has chosen. NULL leaves the choice to the metrics' roles.
    Column("primary_metrics", Json),
)

dataset_versions = Table(
    "dataset_versions",
    metadata,
    _id(),
    _foreign_key("dataset_id", "datasets"),
    _required("number", Integer),
    _required("fingerprint", Text, index=True),
    _required("questions_fingerprint", Text),
    _required("note", Text),
    _created_at(),
    Column("author", Text),
    _required("is_study_split", Boolean, server_default=false()),
    # A withdrawn version keeps its number, its cases and its runs.
    Column("withdrawn_at", UtcTime),
    Column("withdrawn_by", Text),
    UniqueConstraint("dataset_id", "number"),
)

# A golden case, stored once however many versions hold it. `key` is the id that users know it by.
cases = Table(
    "cases",
    metadata,
    _id(),
    _required("hash", Text, unique=True),
    _required("key", Text, index=True),
    Column("question", Text),
    _required("fields", Json),
)

# The cases of each version, in order.
dataset_members = Table(
    "dataset_members",
    metadata,
    _foreign_key("version_id", "dataset_versions", primary_key=True),
    Column("position", Integer, primary_key=True),
    _foreign_key("case_id", "cases", index=True),
    sqlite_with_rowid=False,
)

# Who changed what. The rows that have no version and are not discarded are the dataset's draft.
dataset_changes = Table(
    "dataset_changes",
    metadata,
    _id(),
    _foreign_key("dataset_id", "datasets"),
    _foreign_key("version_id", "dataset_versions", nullable=True),
    _required("key", Text),
    # The case after the change, or NULL if it was removed.
    _foreign_key("case_id", "cases", nullable=True),
    _required("action", Text),
    _required("author", Text),
    _required("discarded", Boolean, default=False),
    _created_at(),
    # The number of the version that the change was made on.
    Column("base_number", Integer),
    Index(None, "dataset_id", "version_id"),
)

# How a user's files are read. `files` has, for each file, its columns and the mapped pairs.
column_mappings = Table(
    "column_mappings",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("files", Json),
    _created_at(),
)

# --- Runs: what a target did, and its scores. ---

runs = Table(
    "runs",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _foreign_key("version_id", "dataset_versions", index=True),
    _required("source", Text),
    _required("cases", Integer),
    _required("columns", Json),
    _required("notes", Json),
    _required("revision", Integer, default=0),
    _created_at(),
    Column("provenance", Json),
    # When the run last grew, while it is being imported. It is NULL once the run is published.
    Column("staged_at", UtcTime),
    # The user's own words. `notes` are those of the import.
    Column("note", Text),
    Column("archived_at", UtcTime),
    # What its cases are like. It is worked out from them where it is NULL, as for a stream.
    Column("shape", Json),
    sqlite_autoincrement=True,  # Otherwise a deleted run's id would pass to the next run.
)

# The names that runs had before they were renamed, so that old links still lead to them.
former_run_names = Table(
    "former_run_names",
    metadata,
    Column("name", Text, primary_key=True),
    _foreign_key("run_id", "runs", cascade=True, index=True),
)

# The run that is pinned as a dataset's baseline.
baselines = Table(
    "baselines",
    metadata,
    _foreign_key("dataset_id", "datasets", primary_key=True, autoincrement=False),
    _foreign_key("run_id", "runs", cascade=True, unique=True),
)

# A target's outputs until their run is stored, and the corpus of a queued generation job.
# `asking` is the key of one such set: see the module `pending`.
pending_outputs = Table(
    "pending_outputs",
    metadata,
    Column("asking", Text, primary_key=True),
    Column("case_key", Text, primary_key=True),
    _required("output", Json),
)

# What the target returned for one case.
outputs = Table(
    "outputs",
    metadata,
    _id(),
    _foreign_key("run_id", "runs", cascade=True),
    _foreign_key("case_id", "cases"),
    Column("answer", Text),
    Column("error", Text),
    _required("fields", Json),
    UniqueConstraint("case_id", "run_id"),
    Index(None, "run_id", "id"),
)

# The text of a retrieved passage, stored once.
chunks = Table(
    "chunks", metadata, _id(), _required("hash", Text, unique=True), _required("text", Text)
)

retrievals = Table(
    "retrievals",
    metadata,
    _foreign_key("output_id", "outputs", cascade=True, primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("passage_id", Text),
    _foreign_key("chunk_id", "chunks", nullable=True),
    sqlite_with_rowid=False,
)

# One value of one tag in a run, and how many cases have it.
slices = Table(
    "slices",
    metadata,
    _id(),
    _foreign_key("run_id", "runs", cascade=True),
    _required("tag", Text),
    _required("value", Text),
    _required("cases", Integer),
    UniqueConstraint("run_id", "tag", "value"),
)

# The next three tables have millions of rows. Their `output_id` has no foreign key, which would
# cost a second index and a look-up per row. They are deleted with their run through their first
# column.

slice_members = Table(
    "slice_members",
    metadata,
    _foreign_key("slice_id", "slices", cascade=True, primary_key=True),
    Column("output_id", _Id, primary_key=True),
    sqlite_with_rowid=False,
)

scores = Table(
    "scores",
    metadata,
    _foreign_key("run_metric_id", "run_metrics", cascade=True, primary_key=True),
    Column("output_id", _Id, primary_key=True),
    _required("status", Text),
    Column("value", Double),
    # The output under which this score's note is filed, so that equal notes are stored once.
    Column("note_of", _Id),
    _one_of("status", "ok", "skipped", "error"),
    CheckConstraint("(status = 'ok') = (value IS NOT NULL)", name="value_only_when_ok"),
    # PostgreSQL sorts NaN above every number, so this refuses it too.
    CheckConstraint("value BETWEEN -1e300 AND 1e300", name="finite"),
    sqlite_with_rowid=False,
)

score_notes = Table(
    "score_notes",
    metadata,
    _foreign_key("run_metric_id", "run_metrics", cascade=True, primary_key=True),
    Column("output_id", _Id, primary_key=True),
    _required("reason", Text),
    Column("spans", Json),
    Column("claims", Json),
    sqlite_with_rowid=False,
)

# A metric that is, or will be, scored on a run.
run_metrics = Table(
    "run_metrics",
    metadata,
    _id(),
    _foreign_key("run_id", "runs", cascade=True),
    _required("name", Text),
    _required("fingerprint", Text),
    _required("declaration", Json),
    _required("settings", Json),
    UniqueConstraint("run_id", "name"),
    # An id is never used again, so a scorer cannot write into the metric that replaced its own.
    sqlite_autoincrement=True,
)

# A metric's value and interval over a whole run. A metric without a row here is not finished.
aggregates = Table(
    "aggregates",
    metadata,
    _foreign_key("run_metric_id", "run_metrics", cascade=True, primary_key=True),
    Column("value", Double),
    Column("low", Double),
    Column("high", Double),
    _required("scored", Integer),
    _required("skipped", Integer),
    _required("errors", Integer),
)

# A copy of a finished metric's scores, for reading them all at once: see the module `columns`.
packed_scores = Table(
    "packed_scores",
    metadata,
    Column(
        "run_metric_id",
        _Id,
        ForeignKey("aggregates.run_metric_id", ondelete="CASCADE"),
        primary_key=True,
        autoincrement=False,
    ),
    _required("arrays", Text),
    _required("patterns", Json),
)

# --- Monitoring. ---

# A stream is a run that grows. Its token is kept only as a hash.
streams = Table(
    "streams",
    metadata,
    _foreign_key("run_id", "runs", cascade=True, primary_key=True, autoincrement=False),
    Column("token_hash", Text, unique=True),
    _required("settings", Json),
    # The last output that the worker has been through, and the error that stopped it, if any.
    _required("scored_to", BigInteger, default=0),
    _required("problem", Text, default=""),
    # If that error is a spent budget, the budget in US dollars.
    Column("spent_budget", Double),
)

stream_records = Table(
    "stream_records",
    metadata,
    _foreign_key("output_id", "outputs", cascade=True, primary_key=True, autoincrement=False),
    _foreign_key("run_id", "runs", cascade=True),
    _required("key", Text),
    _required("logged_at", UtcTime),
    Column("user_hash", Text),
    UniqueConstraint("run_id", "key"),
    Index(None, "run_id", "logged_at"),
)

# Users' feedback. It names its record by `key` and not by its output, since it may arrive first.
feedback = Table(
    "feedback",
    metadata,
    _id(),
    _foreign_key("run_id", "runs", cascade=True),
    _required("key", Text),
    _required("token", Text),
    _required("kind", Text),
    _required("value", Text),
    _created_at(),
    UniqueConstraint("run_id", "key", "token"),
    _one_of("kind", "thumbs", "click", "report"),
    sqlite_autoincrement=True,
)

# The spans of a trace, from their arrival until the trace is complete.
pending_spans = Table(
    "pending_spans",
    metadata,
    _foreign_key("run_id", "runs", cascade=True, primary_key=True),
    Column("trace_id", Text, primary_key=True),
    Column("span_id", Text, primary_key=True),
    _required("span", Json),
    _created_at(),
)

# --- Jobs, and what they leave behind. ---

# The cache of the judge's replies. They belong to no run, and outlive the one that paid for them.
replies = Table(
    "replies",
    metadata,
    Column("key", Text, primary_key=True),
    _required("model", Text),
    _required("text", Text),
    _required("finish", Text),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    _created_at(),
)

# `holder` is the token of the process that has the lease, and `beat_at` its latest heartbeat.
jobs = Table(
    "jobs",
    metadata,
    _id(),
    _required("kind", Text),
    _foreign_key("run_id", "runs", cascade=True, nullable=True, index=True),
    _required("state", Text),
    _required("request", Json),
    _required("by_worker", Boolean, default=False),
    Column("author", Text),
    Column("holder", Text),
    _required("beat_at", UtcTime),
    _required("cancelling", Boolean, default=False),
    # How often a worker has claimed the job since it last made progress.
    _required("restarts", Integer, default=0),
    _required("done", Integer, default=0),
    _required("total", Integer, default=0),
    Column("seconds_left", Double),
    _required("message", Text, default=""),
    Column("estimate", Json),
    *(
        _required(name, BigInteger, default=0)
        for name in ("calls", "cached", "input_tokens", "output_tokens", "unmetered")
    ),
    Column("cost", Double, default=0.0),
    _created_at(),
    _one_of("state", *get_args(JobState)),
    sqlite_autoincrement=True,
)

# `job_id` is the latest job that worked on the study. A study without an outcome has not ended.
studies = Table(
    "studies",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("setup", Json),
    _foreign_key("job_id", "jobs", index=True),
    Column("outcome", Json),
    _created_at(),
)

study_rounds = Table(
    "study_rounds",
    metadata,
    _foreign_key("study_id", "studies", primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("record", Json),
)

# A database's health reports. `database` is an address without a role or password.
diagnoses = Table(
    "diagnoses",
    metadata,
    _id(),
    _required("database", Text, index=True),
    _required("summary", Json),
    _created_at(),
    _required("report", Json),
)

# The grounding detector's refitted weights. A row without parameters restores the shipped ones.
calibrations = Table(
    "calibrations",
    metadata,
    _id(),
    _required("parameters", Json),
    _required("summary", Json),
    Column("author", Text),
    _created_at(),
)

# --- Human review. No deletion cascades here. ---

reviewers = Table(
    "reviewers",
    metadata,
    _id(),
    _required("name", Text),
    _required("folded_name", Text, unique=True),
    _required("is_model", Boolean),
    Column("disabled_at", UtcTime),
    _created_at(),
)

# Who may sign in. An invitation is kept only as its hash.
accounts = Table(
    "accounts",
    metadata,
    _foreign_key("reviewer_id", "reviewers", primary_key=True),
    _required("role", Text),
    Column("email", Text, unique=True),
    Column("invitation_hash", Text, unique=True),
    _one_of("role", "viewer", "reviewer", "admin"),
)

rubrics = Table(
    "rubrics",
    metadata,
    _id(),
    _required("name", Text),
    _required("version", Integer),
    _required("definition", Json),
    _created_at(),
    UniqueConstraint("name", "version"),
)

# A number that labels give, such as `human.overall`. Rewording a criterion makes a new measure.
measures = Table(
    "measures",
    metadata,
    _id(),
    _required("key", Text, unique=True),
    _required("name", Text, unique=True),
    _required("by_majority", Boolean),
    _required("declaration", Json),
)

queues = Table(
    "queues",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _foreign_key("rubric_id", "rubrics", index=True),
    _required("mode", Text),
    _required("settings", Json),
    _created_at(),
    _one_of("mode", "answers", "pairs", "passages"),
    sqlite_autoincrement=True,
)

queue_items = Table(
    "queue_items",
    metadata,
    _id(),
    _foreign_key("queue_id", "queues"),
    _required("key", Text),
    _foreign_key("output_id", "outputs", index=True),
    _foreign_key("rival_id", "outputs", nullable=True, index=True),
    Column("passage_rank", Integer),
    _required("sampling", Text),
    # The chance that sampling had of picking this item; NULL where chance did not pick it.
    Column("probability", Double),
    UniqueConstraint("queue_id", "key"),
    # A label that waits in a browser must not land on an item that took a deleted one's id.
    sqlite_autoincrement=True,
)

# One label that an item needs, and the reviewer who has leased it or given it.
slots = Table(
    "slots",
    metadata,
    _id(),
    _foreign_key("queue_id", "queues"),
    _foreign_key("item_id", "queue_items"),
    _required("number", Integer),
    _foreign_key("reviewer_id", "reviewers", nullable=True, index=True),
    Column("leased_until", UtcTime),
    _required("done", Boolean, default=False),
    UniqueConstraint("item_id", "number"),
    UniqueConstraint("item_id", "reviewer_id"),
    Index(None, "queue_id", "done", "id"),
)

# People's labels, and adjudications (of the kind "ruling"). Triggers refuse any change to a row,
# so a correction is a new revision.
judgments = Table(
    "judgments",
    metadata,
    _id(),
    _foreign_key("item_id", "queue_items"),
    _foreign_key("reviewer_id", "reviewers", index=True),
    _required("revision", Integer),
    _required("kind", Text),
    _required("state", Text),
    _required("answers", Json),
    _required("comment", Text),
    _required("flagged", Boolean),
    _required("spans", Json),
    Column("duration_ms", Integer),
    # The sender chooses it, so that sending a label again stores it once.
    Column("token", Text, unique=True),
    _created_at(),
    UniqueConstraint("item_id", "reviewer_id", "revision"),
    _one_of("kind", "label", "ruling"),
    _one_of("state", "given", "skipped", "withdrawn"),
)

# The numbers that a label's answers give, one per measure.
judgment_values = Table(
    "judgment_values",
    metadata,
    _foreign_key("judgment_id", "judgments", primary_key=True),
    _foreign_key("measure_id", "measures", primary_key=True, index=True),
    _required("value", Double),
)

# Someone doubts an item's label. This is no label itself, so it replaces none.
adjudication_requests = Table(
    "adjudication_requests",
    metadata,
    _id(),
    _foreign_key("item_id", "queue_items", index=True),
    _required("reason", Text),
    Column("author", Text),
    _created_at(),
)

# --- Named judges. ---

# `in_force` is the number of the version that scores runs. The queue's labels measure the judge.
judges = Table(
    "judges",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("mode", Text),
    _required("criterion", Json),
    Column("queue_id", _Id, ForeignKey("queues.id", ondelete="SET NULL"), index=True),
    _required("in_force", Integer),
)

# A version never changes. `parent` is the number of the one that it was made from.
judge_versions = Table(
    "judge_versions",
    metadata,
    _id(),
    _foreign_key("judge_id", "judges", cascade=True),
    _required("number", Integer),
    _required("definition", Json),
    _required("origin", Text),
    Column("parent", Integer),
    Column("author", Text),
    _created_at(),
    UniqueConstraint("judge_id", "number"),
    sqlite_autoincrement=True,
)

# What a version said of a labelled item, or of two runs' answers. A run's scores are in `scores`.
judge_verdicts = Table(
    "judge_verdicts",
    metadata,
    _foreign_key("version_id", "judge_versions", cascade=True, primary_key=True),
    Column("asking", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _foreign_key("output_id", "outputs", cascade=True, index=True),
    _foreign_key("rival_id", "outputs", cascade=True, nullable=True, index=True),
    _required("verdict", Json),
)

# Each time that any judge was measured on the test part of a queue's labels on a criterion.
test_looks = Table(
    "test_looks",
    metadata,
    _id(),
    _foreign_key("queue_id", "queues", cascade=True, index=True),
    _required("criterion", Text),
    Column("author", Text),
    _created_at(),
)
