"""Bringing a database up to this release's tables, and refusing one that is not ours to change."""

from functools import cache

from sqlalchemy import Connection, inspect, text

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._paths import bundled
from ragjury._store.schema import metadata


@cache
def revisions() -> list[str]:
    """Oldest first. Read from the files' names, since loading Alembic slows every command."""
    return sorted(path.name[:4] for path in bundled("db", "migrations", "versions").glob("0*.py"))


def is_current(connection: Connection, label: str) -> bool:
    tables = set(inspect(connection).get_table_names())
    found = None
    if "alembic_version" in tables:
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    advice = "Give RagJury a database of its own."
    if found is None:
        if taken := sorted(tables & set(metadata.tables)):
            raise InputError(f"{label} already has tables named {format_list(taken)}. {advice}")
    elif "run_metrics" not in tables and tables != {"alembic_version"}:
        raise InputError(f"{label} belongs to another application. {advice}")
    elif found not in revisions():
        raise InputError(
            f"{label} was written by a newer release of RagJury (its format is "
            f"{short_repr(found)}; "
            f"this release reads up to {short_repr(revisions()[-1])}). Upgrade RagJury to open it. "
            "Nothing was changed."
        )
    return found == revisions()[-1]


def upgrade(connection: Connection, label: str, revision: str = "head") -> None:
    # Another process may have done it while this one waited for its turn.
    if is_current(connection, label):
        return
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("db", "migrations")).replace("%", "%%"))
    command.upgrade(config, revision)
