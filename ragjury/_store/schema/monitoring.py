"""Streams of logged traffic, and their users' feedback."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from ragjury._store.schema.parts import (
    Json,
    UtcTime,
    created_at,
    foreign_key,
    id_column,
    metadata,
    one_of,
    required,
)

# A stream is a run that grows. Its token is kept only as a hash.
streams = Table(
    "streams",
    metadata,
    foreign_key("run_id", "runs", cascade=True, primary_key=True, autoincrement=False),
    Column("token_hash", Text, unique=True),
    required("settings", Json),
    # The last output that the worker has been through, and the error that stopped it, if any.
    required("scored_to", BigInteger, default=0),
    required("problem", Text, default=""),
    # If that error is a spent budget, the budget in US dollars.
    Column("spent_budget", Double),
    Column("retention_applied_at", UtcTime),
)

stream_records = Table(
    "stream_records",
    metadata,
    foreign_key("output_id", "outputs", cascade=True, primary_key=True, autoincrement=False),
    foreign_key("run_id", "runs", cascade=True),
    required("key", Text),
    required("logged_at", UtcTime),
    Column("user_hash", Text),
    UniqueConstraint("run_id", "key"),
    Index(None, "run_id", "logged_at"),
)

# Users' feedback. It names its record by `key` and not by its output, since it may arrive first.
feedback = Table(
    "feedback",
    metadata,
    id_column(),
    foreign_key("run_id", "runs", cascade=True),
    required("key", Text),
    required("token", Text),
    required("kind", Text),
    required("value", Text),
    created_at(),
    UniqueConstraint("run_id", "key", "token"),
    one_of("kind", "thumbs", "click", "report"),
    sqlite_autoincrement=True,
)

# The spans of a trace, from their arrival until the trace is complete.
pending_spans = Table(
    "pending_spans",
    metadata,
    foreign_key("run_id", "runs", cascade=True, primary_key=True),
    Column("trace_id", Text, primary_key=True),
    Column("span_id", Text, primary_key=True),
    required("span", Json),
    created_at(),
)

# The ids under which a stream has erased, as `erased_id` gives them. What arrives late is ignored.
erased_ids = Table(
    "erased_ids",
    metadata,
    foreign_key("run_id", "runs", cascade=True, primary_key=True),
    Column("key", Text, primary_key=True),
    sqlite_with_rowid=False,
)

# The log of erasures. `leftovers` says where one has yet to sweep, and is NULL once it has.
erasures = Table(
    "erasures",
    metadata,
    id_column(),
    required("cause", Text),
    Column("stream", Text),
    Column("author", Text),
    required("found", Integer),
    required("erased", Integer),
    Column("leftovers", Json),
    created_at(),
    required("touched_at", UtcTime),
)
