"""A copy of a database that has its whole schema, but only the rows of some tables."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.drills.dumps import Copy
from ragjury._diagnostics.programs import ProgramFailed
from ragjury._diagnostics.session import Session, Unavailable, identifier

_TIMEOUT_S = 3600


def with_their_needs(catalog: Catalog, tables: Sequence[Table]) -> list[Table]:
    """These tables, with their partitions and the tables that they refer to."""
    rows = catalog.session.catalog("copied_tables", tables=[table.oid for table in tables])
    return [catalog.relations[row.oid] for row in rows if row.oid in catalog.relations]


def fill(copy: Copy, tables: Sequence[Table], while_waiting: Callable[[], None]) -> list[str]:
    """Fill an empty copy, and make sure that it has these tables as their source has them.

    Returns the tables whose triggers are off in the copy.
    """
    source = copy.catalog
    # A dump locks each table in it, which takes a grant. The copy can do without those tables.
    unreadable = [t for t in source.relations.values() if t.is_locked or not t.is_granted]
    try:
        schema = copy.dump(
            "--schema-only",
            *(f"--exclude-table={_pattern(table)}" for table in unreadable),
            while_waiting=while_waiting,
        )
        rows = copy.dump(
            "--data-only",
            *(f"--table={_pattern(table)}" for table in tables),
            while_waiting=while_waiting,
        )
        # A hosted database has parts that only its host can restore, and few fixes need those.
        errors = copy.restore_what_fits(schema, "pre-data", while_waiting)
        with Session(copy.address) as session:
            _require(copy, session, tables, errors, "the column")
        copy.restore(rows, while_waiting=while_waiting)
        errors = copy.restore_what_fits(schema, "post-data", while_waiting)
    except ProgramFailed as error:
        raise Unavailable(f"{error}.") from None
    with Session(copy.address) as session:
        # First, since even our own DDL would fire an event trigger.
        silenced = _cut_off(session)
        _add_broken_keys(source, session, tables)
        _require(copy, session, tables, errors)
        _add_invalid_indexes(copy, tables)
        _copy_sequences(source, session)
        _copy_settings(source, session)
        oids = {table.oid for table in tables}
        for table in tables:
            if table.parent not in oids:
                session.run_watched(f"VACUUM (ANALYZE) {table.sql}", while_waiting)
    return [table.sql for table in tables if table.sql in silenced]


def _pattern(table: Table) -> str:
    """A table as pg_dump takes it. Inside quotes, no character is a wildcard."""
    return f"{identifier(table.schema)}.{identifier(table.name)}"


def _parts(catalog: Catalog, names: set[str]) -> set[str]:
    oids = [table.oid for table in catalog.relations.values() if table.sql in names]
    return {row.part for row in catalog.session.catalog("table_parts", tables=oids)}


def _require(
    copy: Copy, session: Session, tables: Sequence[Table], errors: Sequence[str], kind: str = ""
) -> None:
    """Stop unless the copy has every part of these tables, or every part of one kind."""
    names = {table.sql for table in tables}
    missing = _parts(copy.catalog, names) - _parts(Catalog(session, copy.catalog.thresholds), names)
    if not (lacking := sorted(part for part in missing if part.startswith(kind))):
        return
    # No table rests on pg_stat_statements.
    refusals = [e for e in errors if "create extension" in e and "pg_stat_statements" not in e]
    if refusals:
        raise copy.catalog.session.grant("; ".join(refusals))
    cause = f" The first error of the restore was: {errors[0]}." if errors else ""
    raise Unavailable(f"The copy lacks {lacking[0]}.{cause}")


def _add_broken_keys(source: Catalog, session: Session, tables: Sequence[Table]) -> None:
    """Add the foreign keys that the restore refused, because rows break them."""
    by_oid = {table.oid: table for table in tables}
    for key in source.constraints:
        if key.kind == "f" and key.is_validated and (table := by_oid.get(key.table_oid)):
            # Where the restore did add it, this fails on its name.
            with suppress(*session.errors):
                session.run(
                    f"ALTER TABLE {table.sql} ADD CONSTRAINT {key.sql} {key.definition} NOT VALID"
                )


def _add_invalid_indexes(copy: Copy, tables: Sequence[Table]) -> None:
    """Leave the invalid indexes that no dump holds, as they came about: by a build that fails."""
    for table in tables:
        for index in table.indexes:
            if index.is_valid or index.is_partitioned or not index.definition:
                continue
            with Session(copy.address) as writer, writer.transaction(_TIMEOUT_S, "READ WRITE"):
                writer.run(f"LOCK TABLE {table.sql} IN ROW EXCLUSIVE MODE")
                with suppress(*writer.errors), Session(copy.address) as builder:
                    builder.run("SET lock_timeout = 50")
                    builder.run(index.definition.replace(" INDEX ", " INDEX CONCURRENTLY ", 1))


def _copy_sequences(source: Catalog, session: Session) -> None:
    """Set every sequence, since a dump of some tables has only those that the tables own."""
    for sequence in source.session.catalog("sequences"):
        if sequence.last is not None:
            with suppress(*session.errors):  # it may have gone with a table that was left out
                session.run(f"SELECT setval({session.literal(sequence.sql)}, {sequence.last})")


def _copy_settings(source: Catalog, session: Session) -> None:
    """Give the copy the settings that its source has from ALTER DATABASE and ALTER ROLE."""
    database = session.run("SELECT quote_ident(current_database()) AS name")[0].name
    # Only a superuser may store a setting of an extension that is not loaded.
    schema = Catalog(session, source.thresholds).extension_schema("vector")
    load = f"SELECT '[1]'::{schema}.vector; " if schema else ""
    for setting in source.session.catalog("settings"):
        if not schema and setting.name.startswith(("hnsw.", "ivfflat.")):
            continue  # the role could not create pgvector, and the copied tables do without it
        # Where the source's role hides a setting of the database, the copy's must too.
        owner = f"DATABASE {database}"
        if setting.is_of_role:
            owner = f"ROLE SESSION_USER IN {owner}"
        name, value = session.literal(setting.name), session.literal(setting.value)
        session.run(
            f"{load}SELECT set_config({name}, {value}, true); "
            f"ALTER {owner} SET {setting.name} FROM CURRENT"
        )


def _cut_off(session: Session) -> set[str]:
    """Keep the copy from acting on anything else. Returns the tables whose triggers are now off.

    A copied trigger or rule that calls a web hook, or drops a role, would do so for real.
    """
    (ways,) = session.catalog("ways_out")
    if not ways.reaches_out:
        return set()
    for trigger in ways.event_triggers:
        session.run(f"ALTER EVENT TRIGGER {trigger} DISABLE")
    for table in ways.tables_with_triggers:
        session.run(f"ALTER TABLE {table} DISABLE TRIGGER USER")
    for table, rule in ways.rules:
        session.run(f"ALTER TABLE {table} DISABLE RULE {rule}")
    for server in ways.servers:
        session.run(f"DROP SERVER {server} CASCADE")
    return {*ways.tables_with_triggers, *(table for table, _ in ways.rules)}
