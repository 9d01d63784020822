"""Golden data. A case never changes: an edit makes a new case in a new version."""

from sqlalchemy import (
    Boolean,
    Column,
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
    required,
)

datasets = Table(
    "datasets",
    metadata,
    id_column(),
    required("name", Text, unique=True),
    created_at(),
    # The names that a user has chosen. NULL leaves the choice to the metrics' roles.
    Column("primary_metrics", Json),
    # The corpus whose passages its cases are written from.
    Column("corpus_id", Id, ForeignKey("corpora.id"), index=True),
)

dataset_versions = Table(
    "dataset_versions",
    metadata,
    id_column(),
    foreign_key("dataset_id", "datasets"),
    required("number", Integer),
    required("fingerprint", Text, index=True),
    required("questions_fingerprint", Text),
    required("note", Text),
    created_at(),
    Column("author", Text),
    required("is_study_split", Boolean, server_default=false()),
    # A withdrawn version keeps its number, its cases and its runs.
    Column("withdrawn_at", UtcTime),
    Column("withdrawn_by", Text),
    UniqueConstraint("dataset_id", "number"),
)

# A golden case, stored once however many versions hold it. `key` is the id that users know it by.
cases = Table(
    "cases",
    metadata,
    id_column(),
    required("hash", Text, unique=True),
    required("key", Text, index=True),
    Column("question", Text),
    required("fields", Json),
)

# The cases of each version, in order.
dataset_members = Table(
    "dataset_members",
    metadata,
    foreign_key("version_id", "dataset_versions", primary_key=True),
    Column("position", Integer, primary_key=True),
    foreign_key("case_id", "cases", index=True),
    sqlite_with_rowid=False,
)

# Who changed what. The rows that have no version and are not discarded are the dataset's draft.
dataset_changes = Table(
    "dataset_changes",
    metadata,
    id_column(),
    foreign_key("dataset_id", "datasets"),
    foreign_key("version_id", "dataset_versions", nullable=True),
    required("key", Text),
    # The case after the change, or NULL if it was removed.
    foreign_key("case_id", "cases", nullable=True, index=True),
    required("action", Text),
    required("author", Text),
    required("discarded", Boolean, default=False),
    created_at(),
    # The number of the version that the change was made on.
    Column("base_number", Integer),
    # The browser chooses it, so that sending a change again stores it once.
    Column("token", Text, unique=True, index=True),
    Index(None, "dataset_id", "version_id"),
)

# How a user's files are read. `files` has, for each file, its columns and the mapped pairs.
column_mappings = Table(
    "column_mappings",
    metadata,
    id_column(),
    required("name", Text, unique=True),
    required("files", Json),
    created_at(),
)
