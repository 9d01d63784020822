"""Migrating a database to this release's tables, and refusing one that is not ours to change."""

from functools import cache

from sqlalchemy import Connection, inspect, text

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._paths import bundled
from ragjury._store.schema import metadata

# What the migrations make of a new SQLite file, which is made in a tenth of their time.
SQLITE_SCHEMA = bundled("db", "sqlite_schema.sql")
STATEMENT_END = ";\n\n"


@cache
def revisions() -> list[str]:
    """List the migrations' revisions, oldest first.

    They are read from the files' names, since loading Alembic would slow down every command.
    """
    return sorted(path.name[:4] for path in bundled("db", "migrations", "versions").glob("0*.py"))


def is_current(connection: Connection, display_name: str) -> bool:
    """Return whether a database has had every migration.

    Raises an `InputError` if it belongs to another application, or to a newer release.
    """
    tables = set(inspect(connection).get_table_names())
    revision: str | None = None
    if "alembic_version" in tables:
        revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
    advice = "Give RagJury a database of its own."
    if revision is None:
        if clashes := sorted(tables & set(metadata.tables)):
            raise InputError(
                f"{display_name} already has tables named {format_list(clashes)}. {advice}"
            )
        return False
    if "run_metrics" not in tables and tables != {"alembic_version"}:
        raise InputError(f"{display_name} belongs to another application. {advice}")
    newest = revisions()[-1]
    if revision not in revisions():
        raise InputError(
            f"{display_name} was written by a newer release of RagJury (its format is "
            f"{short_repr(revision)}; this release reads up to {short_repr(newest)}). "
            "Upgrade RagJury to open it. Nothing was changed."
        )
    return revision == newest


def upgrade(connection: Connection, display_name: str, revision: str = "head") -> None:
    """Run the migrations up to a revision, in the connection's transaction."""
    # Another process may have run them while this one waited for the lock.
    if is_current(connection, display_name):
        return
    is_sqlite = connection.dialect.name == "sqlite"
    if is_sqlite and revision == "head" and not inspect(connection).has_table("alembic_version"):
        for statement in SQLITE_SCHEMA.read_text("utf-8").split(STATEMENT_END)[:-1]:
            connection.exec_driver_sql(statement)
        if is_current(connection, display_name):
            return
    run_migrations(connection, revision)


def run_migrations(connection: Connection, revision: str) -> None:
    """Have Alembic bring a database to a revision."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("db", "migrations")).replace("%", "%%"))
    command.upgrade(config, revision)
