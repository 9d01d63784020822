"""Jobs, and what they leave behind."""

from typing import get_args

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    Table,
    Text,
)

from ragjury._records.job import JobState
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

# The cache of the judge's replies. They belong to no run, and outlive the one that paid for them.
replies = Table(
    "replies",
    metadata,
    Column("key", Text, primary_key=True),
    required("model", Text),
    required("text", Text),
    required("finish", Text),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    created_at(),
)

# What a reply is about: a digest of a question, or a `Quoted`. With no row, it may be anything.
reply_subjects = Table(
    "reply_subjects",
    metadata,
    Column("key", Text, ForeignKey("replies.key", ondelete="CASCADE"), primary_key=True),
    Column("subject", Text, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# `holder` is the token of the process that has the lease, and `beat_at` its latest heartbeat.
jobs = Table(
    "jobs",
    metadata,
    id_column(),
    required("kind", Text),
    foreign_key("run_id", "runs", cascade=True, nullable=True, index=True),
    required("state", Text),
    required("request", Json),
    required("by_worker", Boolean, default=False),
    Column("author", Text),
    Column("holder", Text),
    required("beat_at", UtcTime),
    required("cancelling", Boolean, default=False),
    # How often a worker has claimed the job since it last made progress.
    required("restarts", Integer, default=0),
    required("done", Integer, default=0),
    required("total", Integer, default=0),
    Column("seconds_left", Double),
    required("message", Text, default=""),
    Column("estimate", Json),
    *(
        required(name, BigInteger, default=0)
        for name in ("calls", "cached", "input_tokens", "output_tokens", "unmetered")
    ),
    Column("cost", Double, default=0.0),
    created_at(),
    one_of("state", *get_args(JobState)),
    sqlite_autoincrement=True,
)

# `job_id` is the latest job that worked on the study. A study without an outcome has not ended.
studies = Table(
    "studies",
    metadata,
    id_column(),
    required("name", Text, unique=True),
    required("setup", Json),
    foreign_key("job_id", "jobs", index=True),
    Column("outcome", Json),
    created_at(),
)

study_rounds = Table(
    "study_rounds",
    metadata,
    foreign_key("study_id", "studies", primary_key=True),
    Column("number", Integer, primary_key=True),
    required("record", Json),
)

# A database's health reports. `database` is an address without a role or password.
diagnoses = Table(
    "diagnoses",
    metadata,
    id_column(),
    required("database", Text, index=True),
    required("summary", Json),
    created_at(),
    required("report", Json),
    # What the settings called the database. It finds the history when they no longer give a URL.
    Column("name", Text),
)

# What is checked on a database, in the shape of a checks file. `database` is as in `diagnoses`.
database_setups = Table(
    "database_setups",
    metadata,
    Column("database", Text, primary_key=True),
    required("content", Json),
)

# Fixes that were tried on a copy. `fix_key` is a digest of the finding and its SQL.
fix_trials = Table(
    "fix_trials",
    metadata,
    id_column(),
    required("database", Text, index=True),
    required("fix_key", Text),
    created_at(),
    required("report", Json),
)

# The grounding detector's refitted weights. A row without parameters restores the shipped ones.
calibrations = Table(
    "calibrations",
    metadata,
    id_column(),
    required("parameters", Json),
    required("summary", Json),
    Column("author", Text),
    created_at(),
)
