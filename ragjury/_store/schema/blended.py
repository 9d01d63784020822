"""Blends: metrics that a team has fitted to its labels."""

from sqlalchemy import Column, Integer, Table, Text, UniqueConstraint

from ragjury._store.schema.parts import Json, created_at, id_column, metadata, required

# A row is a version, which only an erasure changes. It refers to no run or queue.
blends = Table(
    "blends",
    metadata,
    id_column(),
    required("name", Text),
    required("version", Integer),
    required("definition", Json),
    Column("author", Text),
    created_at(),
    UniqueConstraint("name", "version"),
)
