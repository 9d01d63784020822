"""Raw SQL on either kind of database, through none of RagJury's code."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import psycopg2


def _is_sqlite(url):
    return url.startswith("sqlite:///")


def query(url, statement):
    """Commits, and returns any rows as dicts."""
    if _is_sqlite(url):
        connection = sqlite3.connect(url.removeprefix("sqlite:///"), timeout=60)
    else:
        connection = psycopg2.connect(url)
    with closing(connection), connection:
        cursor = connection.cursor()
        cursor.execute(statement)
        if not cursor.description:
            return []
        columns = [column[0] for column in cursor.description]
        return [dict(zip(columns, map(_portable, row), strict=True)) for row in cursor.fetchall()]


def _portable(value):
    """A time as SQLite keeps it, so that rows can be compared across the two kinds."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
    return value


def all_rows(url):
    """By table, but for the one that names the newest migration."""
    if _is_sqlite(url):
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    else:
        listing = "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'"
    tables = {row["name"] for row in query(url, listing)} - {"alembic_version"}
    return {table: query(url, f'SELECT * FROM "{table}"') for table in sorted(tables)}


def new_towns_database(postgres):
    """The database that `project/checks.toml` describes. Returns its URL."""
    url = postgres.new_database()
    query(
        url,
        "CREATE TABLE towns (id serial PRIMARY KEY, name text, founded date);"
        "INSERT INTO towns (name, founded) VALUES ('a', '1200-01-01'), ('b', '1300-01-01');"
        "ANALYZE",
    )
    return url
