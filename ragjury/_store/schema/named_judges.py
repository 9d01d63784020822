"""Named judges, their versions and their verdicts."""

from sqlalchemy import (
    Column,
    ForeignKey,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from ragjury._store.schema.parts import (
    Id,
    Json,
    created_at,
    foreign_key,
    id_column,
    metadata,
    required,
)

# `in_force` is the number of the version that scores runs. The queue's labels measure the judge.
judges = Table(
    "judges",
    metadata,
    id_column(),
    required("name", Text, unique=True),
    required("mode", Text),
    required("criterion", Json),
    Column("queue_id", Id, ForeignKey("queues.id", ondelete="SET NULL"), index=True),
    required("in_force", Integer),
)

# A version never changes. `parent` is the number of the one that it was made from.
judge_versions = Table(
    "judge_versions",
    metadata,
    id_column(),
    foreign_key("judge_id", "judges", cascade=True),
    required("number", Integer),
    required("definition", Json),
    required("origin", Text),
    Column("parent", Integer),
    Column("author", Text),
    created_at(),
    UniqueConstraint("judge_id", "number"),
    sqlite_autoincrement=True,
)

# What a version said of a labelled item, or of two runs' answers. A run's scores are in `scores`.
judge_verdicts = Table(
    "judge_verdicts",
    metadata,
    foreign_key("version_id", "judge_versions", cascade=True, primary_key=True),
    Column("asking", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    foreign_key("output_id", "outputs", cascade=True, index=True),
    foreign_key("rival_id", "outputs", cascade=True, nullable=True, index=True),
    required("verdict", Json),
)

# Each time that any judge was measured on the test part of a queue's labels on a criterion.
test_looks = Table(
    "test_looks",
    metadata,
    id_column(),
    foreign_key("queue_id", "queues", cascade=True, index=True),
    required("criterion", Text),
    Column("author", Text),
    created_at(),
)
