"""The column types and the kinds of column that the tables are built from."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
)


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
Id = BigInteger().with_variant(Integer, "sqlite")


def id_column() -> Column[int]:
    """A table's own numbered key."""
    return Column("id", Id, primary_key=True)


def required(name: str, column_type: Any, **options: Any) -> Column[Any]:
    """A column that cannot be NULL."""
    return Column(name, column_type, nullable=False, **options)


def foreign_key(name: str, table: str, *, cascade: bool = False, **options: Any) -> Column[int]:
    """A column that holds the id of a row of another table."""
    key = ForeignKey(f"{table}.id", ondelete="CASCADE" if cascade else None)
    return Column(name, Id, key, **{"nullable": False, **options})


def created_at() -> Column[datetime]:
    """The time at which a row was added."""
    return required("created_at", UtcTime, default=now)


def one_of(column: str, *values: str) -> CheckConstraint:
    """A check that a column holds one of these values."""
    return CheckConstraint(f"{column} IN ({', '.join(map(repr, values))})", name=column)
