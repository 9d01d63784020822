"""The tables as they are today. `db/migrations` builds them; a test holds the two equal."""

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
    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        # SQLite gives back the UTC time that it was handed, without its zone.
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Json(TypeDecorator[Any]):
    """Plain text on both databases, which keeps key order and lets COPY load it."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else to_json(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def now() -> datetime:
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


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _refers(name: str, table: str, *, cascade: bool = False, **options: Any) -> Column[int]:
    key = ForeignKey(f"{table}.id", ondelete="CASCADE" if cascade else None)
    return Column(name, _Id, key, **{"nullable": False, **options})


def _created() -> Column[datetime]:
    return _required("created_at", UtcTime, default=now)


def _one_of(column: str, *values: str) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(map(repr, values))})", name=column)


# Golden data. A case never changes: an edit is a new case in a new version.

datasets = Table("datasets", metadata, _id(), _required("name", Text, unique=True), _created())

dataset_versions = Table(
    "dataset_versions",
    metadata,
    _id(),
    _refers("dataset_id", "datasets"),
    _required("number", Integer),
    _required("fingerprint", Text, index=True),
    _required("questions_fingerprint", Text),
    _required("note", Text),
    _created(),
    Column("author", Text),
    _required("is_study_split", Boolean, server_default=false()),
    UniqueConstraint("dataset_id", "number"),
)

cases = Table(
    "cases",
    metadata,
    _id(),
    _required("hash", Text, unique=True),
    _required("key", Text, index=True),
    Column("question", Text),
    _required("fields", Json),
)

dataset_members = Table(
    "dataset_members",
    metadata,
    _refers("version_id", "dataset_versions", primary_key=True),
    Column("position", Integer, primary_key=True),
    _refers("case_id", "cases", index=True),
    sqlite_with_rowid=False,
)

# Who changed what. Rows with no version that were not discarded make up the dataset's draft.
dataset_changes = Table(
    "dataset_changes",
    metadata,
    _id(),
    _refers("dataset_id", "datasets"),
    _refers("version_id", "dataset_versions", nullable=True),
    _required("key", Text),
    # The case as it became; NULL where it was taken out.
    _refers("case_id", "cases", nullable=True),
    _required("action", Text),
    _required("author", Text),
    _required("discarded", Boolean, default=False),
    _created(),
    Index(None, "dataset_id", "version_id"),
)

# What a system did.

runs = Table(
    "runs",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _refers("version_id", "dataset_versions", index=True),
    _required("source", Text),
    _required("cases", Integer),
    _required("columns", Json),
    _required("notes", Json),
    _required("revision", Integer, default=0),
    _created(),
    Column("provenance", Json),
    # While it is being imported: when it last grew.
    Column("staged_at", UtcTime),
    sqlite_autoincrement=True,  # or a deleted run's id would pass to the next
)

# A live system's answers, from when they come until their run is stored.
pending_outputs = Table(
    "pending_outputs",
    metadata,
    Column("asking", Text, primary_key=True),
    Column("case_key", Text, primary_key=True),
    _required("output", Json),
)

outputs = Table(
    "outputs",
    metadata,
    _id(),
    _refers("run_id", "runs", cascade=True),
    _refers("case_id", "cases"),
    Column("answer", Text),
    Column("error", Text),
    _required("fields", Json),
    UniqueConstraint("case_id", "run_id"),
    Index(None, "run_id", "id"),
)

chunks = Table(
    "chunks", metadata, _id(), _required("hash", Text, unique=True), _required("text", Text)
)

retrievals = Table(
    "retrievals",
    metadata,
    _refers("output_id", "outputs", cascade=True, primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("passage_id", Text),
    _refers("chunk_id", "chunks", nullable=True),
    sqlite_with_rowid=False,
)

slices = Table(
    "slices",
    metadata,
    _id(),
    _refers("run_id", "runs", cascade=True),
    _required("tag", Text),
    _required("value", Text),
    _required("cases", Integer),
    UniqueConstraint("run_id", "tag", "value"),
)

# These three have millions of rows. Their `output_id` has no foreign key, which would cost a
# second index and a look-up a row; they go with their run through the first column.

slice_members = Table(
    "slice_members",
    metadata,
    _refers("slice_id", "slices", cascade=True, primary_key=True),
    Column("output_id", _Id, primary_key=True),
    sqlite_with_rowid=False,
)

scores = Table(
    "scores",
    metadata,
    _refers("run_metric_id", "run_metrics", cascade=True, primary_key=True),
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
    _refers("run_metric_id", "run_metrics", cascade=True, primary_key=True),
    Column("output_id", _Id, primary_key=True),
    _required("reason", Text),
    Column("spans", Json),
    Column("claims", Json),
    sqlite_with_rowid=False,
)

run_metrics = Table(
    "run_metrics",
    metadata,
    _id(),
    _refers("run_id", "runs", cascade=True),
    _required("name", Text),
    _required("fingerprint", Text),
    _required("declaration", Json),
    _required("settings", Json),
    UniqueConstraint("run_id", "name"),
    # An id is never used again, so a scorer cannot write into the metric that replaced its own.
    sqlite_autoincrement=True,
)

# A metric without a row here is not finished.
aggregates = Table(
    "aggregates",
    metadata,
    _refers("run_metric_id", "run_metrics", cascade=True, primary_key=True),
    Column("value", Double),
    Column("low", Double),
    Column("high", Double),
    _required("scored", Integer),
    _required("skipped", Integer),
    _required("errors", Integer),
)

# A copy of a finished metric's scores, for reading them all at once: see `columns`.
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

# A stream is a run that grows. Its token is kept only as a hash.
streams = Table(
    "streams",
    metadata,
    _refers("run_id", "runs", cascade=True, primary_key=True, autoincrement=False),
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
    _refers("output_id", "outputs", cascade=True, primary_key=True, autoincrement=False),
    _refers("run_id", "runs", cascade=True),
    _required("key", Text),
    _required("logged_at", UtcTime),
    Column("user_hash", Text),
    UniqueConstraint("run_id", "key"),
    Index(None, "run_id", "logged_at"),
)

# By the record's id, not its output: feedback may arrive before its record does.
feedback = Table(
    "feedback",
    metadata,
    _id(),
    _refers("run_id", "runs", cascade=True),
    _required("key", Text),
    _required("token", Text),
    _required("kind", Text),
    _required("value", Text),
    _created(),
    UniqueConstraint("run_id", "key", "token"),
    _one_of("kind", "thumbs", "click", "report"),
    sqlite_autoincrement=True,
)

# The spans of a trace, from when they come until its last one has.
pending_spans = Table(
    "pending_spans",
    metadata,
    _refers("run_id", "runs", cascade=True, primary_key=True),
    Column("trace_id", Text, primary_key=True),
    Column("span_id", Text, primary_key=True),
    _required("span", Json),
    _created(),
)

# The judge's replies. They belong to no run, and outlive the one that paid for them.
replies = Table(
    "replies",
    metadata,
    Column("key", Text, primary_key=True),
    _required("model", Text),
    _required("text", Text),
    _required("finish", Text),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    _created(),
)

jobs = Table(
    "jobs",
    metadata,
    _id(),
    _required("kind", Text),
    _refers("run_id", "runs", cascade=True, nullable=True, index=True),
    _required("state", Text),
    _required("request", Json),
    _required("by_worker", Boolean, default=False),
    Column("author", Text),
    Column("holder", Text),
    _required("beat_at", UtcTime),
    _required("cancelling", Boolean, default=False),
    # How often it was claimed since it last got further.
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
    _created(),
    _one_of("state", *get_args(JobState)),
    sqlite_autoincrement=True,
)

# `job_id` is the latest process's that worked on it. One with no outcome has not ended.
studies = Table(
    "studies",
    metadata,
    _id(),
    _required("name", Text, unique=True),
    _required("setup", Json),
    _refers("job_id", "jobs", index=True),
    Column("outcome", Json),
    _created(),
)

study_rounds = Table(
    "study_rounds",
    metadata,
    _refers("study_id", "studies", primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("record", Json),
)

# `database` is an address with no role or password.
diagnoses = Table(
    "diagnoses",
    metadata,
    _id(),
    _required("database", Text, index=True),
    _required("summary", Json),
    _created(),
    _required("report", Json),
)

# A row with no parameters goes back to the shipped ones.
calibrations = Table(
    "calibrations",
    metadata,
    _id(),
    _required("parameters", Json),
    _required("summary", Json),
    Column("author", Text),
    _created(),
)

# Human review. Nothing cascades here. Labels are in `judgments`, whose triggers refuse any change.

reviewers = Table(
    "reviewers",
    metadata,
    _id(),
    _required("name", Text),
    _required("folded_name", Text, unique=True),
    _required("is_model", Boolean),
    Column("disabled_at", UtcTime),
    _created(),
)

# Who may sign in. An invitation is kept only as its hash.
accounts = Table(
    "accounts",
    metadata,
    _refers("reviewer_id", "reviewers", primary_key=True),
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
    _created(),
    UniqueConstraint("name", "version"),
)

# A number that labels give, such as `human.overall`. A criterion in other words is another one.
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
    _refers("rubric_id", "rubrics", index=True),
    _required("mode", Text),
    _required("settings", Json),
    _created(),
    _one_of("mode", "answers", "pairs", "passages"),
    sqlite_autoincrement=True,
)

queue_items = Table(
    "queue_items",
    metadata,
    _id(),
    _refers("queue_id", "queues"),
    _required("key", Text),
    _refers("output_id", "outputs", index=True),
    _refers("rival_id", "outputs", nullable=True, index=True),
    Column("passage_rank", Integer),
    _required("sampling", Text),
    # The chance that sampling had of picking this item; NULL where chance did not pick it.
    Column("probability", Double),
    UniqueConstraint("queue_id", "key"),
    # A label that waits in a browser must not land on an item that took a deleted one's id.
    sqlite_autoincrement=True,
)

slots = Table(
    "slots",
    metadata,
    _id(),
    _refers("queue_id", "queues"),
    _refers("item_id", "queue_items"),
    _required("number", Integer),
    _refers("reviewer_id", "reviewers", nullable=True, index=True),
    Column("leased_until", UtcTime),
    _required("done", Boolean, default=False),
    UniqueConstraint("item_id", "number"),
    UniqueConstraint("item_id", "reviewer_id"),
    Index(None, "queue_id", "done", "id"),
)

judgments = Table(
    "judgments",
    metadata,
    _id(),
    _refers("item_id", "queue_items"),
    _refers("reviewer_id", "reviewers", index=True),
    _required("revision", Integer),
    _required("kind", Text),
    _required("state", Text),
    _required("answers", Json),
    _required("comment", Text),
    _required("flagged", Boolean),
    _required("spans", Json),
    Column("duration_ms", Integer),
    # Chosen by the sender, so that sending a label again stores it once.
    Column("token", Text, unique=True),
    _created(),
    UniqueConstraint("item_id", "reviewer_id", "revision"),
    _one_of("kind", "label", "ruling"),
    _one_of("state", "given", "skipped", "withdrawn"),
)

judgment_values = Table(
    "judgment_values",
    metadata,
    _refers("judgment_id", "judgments", primary_key=True),
    _refers("measure_id", "measures", primary_key=True, index=True),
    _required("value", Double),
)
