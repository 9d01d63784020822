"""Runs: what a target did, and its scores."""

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from ragjury._store.schema.parts import (
    Id,
    Json,
    UtcTime,
    created_at,
    foreign_key,
    id_column,
    metadata,
    one_of,
    required,
)

runs = Table(
    "runs",
    metadata,
    id_column(),
    required("name", Text, unique=True),
    foreign_key("version_id", "dataset_versions", index=True),
    required("source", Text),
    required("cases", Integer),
    required("columns", Json),
    required("notes", Json),
    required("revision", Integer, default=0),
    created_at(),
    Column("provenance", Json),
    # When the run last grew, while it is being imported. It is NULL once the run is published.
    Column("staged_at", UtcTime),
    # The user's own words. `notes` are those of the import.
    Column("note", Text),
    Column("archived_at", UtcTime),
    # What its cases are like. It is worked out from them where it is NULL, as for a stream.
    Column("shape", Json),
    # How many of its `cases`, which count rows, are in `repeats`.
    required("later_repeats", Integer, server_default="0"),
    # Where its files were, so that an export can tell when it replaces one. They are never shown.
    Column("input_paths", Json),
    sqlite_autoincrement=True,  # Otherwise a deleted run's id would pass to the next run.
)

# The names that runs had before they were renamed, so that old links still lead to them.
former_run_names = Table(
    "former_run_names",
    metadata,
    Column("name", Text, primary_key=True),
    foreign_key("run_id", "runs", cascade=True, index=True),
)

# The run that is pinned as a dataset's baseline.
baselines = Table(
    "baselines",
    metadata,
    foreign_key("dataset_id", "datasets", primary_key=True, autoincrement=False),
    foreign_key("run_id", "runs", cascade=True, unique=True),
)

# A target's outputs until their run is stored, and the corpus of a queued generation job.
# `asking` is the key of one such set: see the module `pending`.
pending_outputs = Table(
    "pending_outputs",
    metadata,
    Column("asking", Text, primary_key=True),
    Column("case_key", Text, primary_key=True),
    required("output", Json),
)

# What the target returned for one case.
outputs = Table(
    "outputs",
    metadata,
    id_column(),
    foreign_key("run_id", "runs", cascade=True),
    foreign_key("case_id", "cases"),
    Column("answer", Text),
    Column("error", Text),
    required("fields", Json),
    UniqueConstraint("case_id", "run_id"),
    Index(None, "run_id", "id"),
)

# The outputs that are a further attempt at a case, each with the run's first output for that case.
repeats = Table(
    "repeats",
    metadata,
    foreign_key("run_id", "runs", cascade=True, primary_key=True),
    Column("output_id", Id, primary_key=True),
    required("first_output_id", Id),
    sqlite_with_rowid=False,
)

# The text of a retrieved passage, stored once.
chunks = Table(
    "chunks", metadata, id_column(), required("hash", Text, unique=True), required("text", Text)
)

retrievals = Table(
    "retrievals",
    metadata,
    foreign_key("output_id", "outputs", cascade=True, primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("passage_id", Text),
    # The index tells an erasure whether any other output has the passage.
    foreign_key("chunk_id", "chunks", nullable=True, index=True),
    sqlite_with_rowid=False,
)

# One value of one tag in a run, and how many cases have it.
slices = Table(
    "slices",
    metadata,
    id_column(),
    foreign_key("run_id", "runs", cascade=True),
    required("tag", Text),
    required("value", Text),
    required("cases", Integer),
    UniqueConstraint("run_id", "tag", "value"),
)

# The next three tables have millions of rows. Their `output_id` has no foreign key, which would
# cost a second index and a look-up per row. They are deleted with their run through their first
# column.

slice_members = Table(
    "slice_members",
    metadata,
    foreign_key("slice_id", "slices", cascade=True, primary_key=True),
    Column("output_id", Id, primary_key=True),
    sqlite_with_rowid=False,
)

scores = Table(
    "scores",
    metadata,
    foreign_key("run_metric_id", "run_metrics", cascade=True, primary_key=True),
    Column("output_id", Id, primary_key=True),
    required("status", Text),
    Column("value", Double),
    # The output under which this score's note is filed, so that equal notes are stored once.
    Column("note_of", Id),
    one_of("status", "ok", "skipped", "error"),
    CheckConstraint("(status = 'ok') = (value IS NOT NULL)", name="value_only_when_ok"),
    # PostgreSQL sorts NaN above every number, so this refuses it too.
    CheckConstraint("value BETWEEN -1e300 AND 1e300", name="finite"),
    sqlite_with_rowid=False,
)

score_notes = Table(
    "score_notes",
    metadata,
    foreign_key("run_metric_id", "run_metrics", cascade=True, primary_key=True),
    Column("output_id", Id, primary_key=True),
    required("reason", Text),
    Column("spans", Json),
    Column("claims", Json),
    sqlite_with_rowid=False,
)

# A metric that is, or will be, scored on a run.
run_metrics = Table(
    "run_metrics",
    metadata,
    id_column(),
    foreign_key("run_id", "runs", cascade=True),
    required("name", Text),
    required("fingerprint", Text),
    required("declaration", Json),
    required("settings", Json),
    UniqueConstraint("run_id", "name"),
    # An id is never used again, so a scorer cannot write into the metric that replaced its own.
    sqlite_autoincrement=True,
)

# A metric's value and interval over a whole run. A metric without a row here is not finished.
aggregates = Table(
    "aggregates",
    metadata,
    foreign_key("run_metric_id", "run_metrics", cascade=True, primary_key=True),
    Column("value", Double),
    Column("low", Double),
    Column("high", Double),
    required("scored", Integer),
    required("skipped", Integer),
    required("errors", Integer),
    # The distinct cases, and the independent units, among the scored rows. NULL means `scored`.
    Column("distinct_cases", Integer),
    Column("units", Integer),
    # Whether it took repeats or turns for independent cases, and must be worked out again.
    required("is_outdated", Boolean, server_default=false()),
)

# A copy of a finished metric's scores, for reading them all at once: see the module `columns`.
packed_scores = Table(
    "packed_scores",
    metadata,
    Column(
        "run_metric_id",
        Id,
        ForeignKey("aggregates.run_metric_id", ondelete="CASCADE"),
        primary_key=True,
        autoincrement=False,
    ),
    required("arrays", Text),
    required("patterns", Json),
)

# A copy of some of a run's rows, for reading them all at once: see the package `blocks`.
packed_blocks = Table(
    "packed_blocks",
    metadata,
    foreign_key("run_id", "runs", cascade=True, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("number", Id, primary_key=True),
    foreign_key("run_metric_id", "run_metrics", cascade=True, nullable=True, index=True),
    required("size", Integer),
    required("arrays", Text),
)
