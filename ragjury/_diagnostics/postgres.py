"""All the checks and drills on a PostgreSQL database, in order."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.checks import (
    access,
    activity,
    bloat,
    constraints,
    full_scans,
    indexes,
    overflow,
    quality,
    queries,
    replication,
    storage,
    vacuum,
)
from ragjury._diagnostics.checks_file import ChecksFile, TableRules
from ragjury._diagnostics.drills import backup, migration, scratch, writes
from ragjury._diagnostics.fixes.script import comment
from ragjury._diagnostics.rag.checks import check_stores
from ragjury._diagnostics.rag.golden import GoldenIds
from ragjury._diagnostics.session import Session, Unavailable
from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._records.diagnosis import Check, TableSize

# Each takes the catalog, and goes by its function's name.
_SERVER_CHECKS: tuple[Callable[[Catalog], list[Check]], ...] = (
    activity.version,
    activity.connections,
    activity.cache_hit_rate,
    activity.blocked_queries,
    activity.long_queries,
    activity.slow_statements,
    storage.database_size,
    vacuum.wraparound,
    replication.replication_lag,
    replication.replication_slots,
    scratch.scratch_leftovers,
)
_TABLE_CHECKS: tuple[Callable[[Catalog], list[Check]], ...] = (
    overflow.sequences,
    overflow.narrow_foreign_keys,
    vacuum.dead_rows,
    bloat.bloat,
    access.open_tables,
    indexes.invalid_indexes,
    full_scans.missing_indexes,
    indexes.unindexed_foreign_keys,
    indexes.duplicate_indexes,
    indexes.unused_indexes,
    constraints.violated_constraints,
    constraints.tables_without_key,
)
# Their fixes are for the very server that was diagnosed, even if that is a standby.
_MENDED_IN_PLACE = ("blocked_queries", "long_queries", "replication_lag", "replication_slots")
# These look only at what the user names, and report on each such subject.
SET_UP_CHECKS = (
    "query_latency",
    "query_plan",
    "required_values",
    "future_dates",
    "duplicate_rate",
    "forbidden_rows",
)
_DRILLED_BY_DEFAULT = 3


@dataclass(frozen=True)
class Drills:
    """The drills to run, the server for their scratch databases, and the migration to rehearse."""

    names: Collection[str]
    server: Address
    ddl: str = ""


@dataclass(frozen=True)
class Expectations:
    """What the user expects of a database.

    Attributes:
        file: The queries, rules and thresholds.
        unique: Further unique keys, each as TABLE.COLUMN.
        golden: The ids that its vector stores must hold.
    """

    file: ChecksFile
    unique: Sequence[str] = ()
    golden: GoldenIds | None = None


def diagnose(
    address: Address, expected: Expectations, drills: Drills | None = None, *, is_copy: bool = False
) -> tuple[list[Check], list[TableSize]]:
    """Run every check and the requested drills. Returns the checks and the tables' sizes.

    On a copy, the checks on the server are left out, since no fix that is tried there reaches it.
    """
    file = expected.file
    with Session(address) as session:
        catalog = Catalog(session, file.thresholds)
        sizes: list[TableSize] = []
        rules = list(file.tables)

        def count_rows() -> list[Check]:
            rules.extend(_unique_rule(catalog, text) for text in expected.unique)
            catalog.required = quality.required_columns(catalog, rules)
            sizes[:], counted = storage.table_sizes(catalog)
            return counted

        # First, since other checks go by the counts.
        checks = session.attempt("row_counts", "database", count_rows)
        named = [check for query in file.queries for check in queries.check_query(catalog, query)]
        for check in (*(() if is_copy else _SERVER_CHECKS), *_TABLE_CHECKS):
            checks += session.attempt(check.__name__, "database", partial(_run, check, catalog))
        stores = partial(check_stores, catalog, file, expected.golden)
        checks += session.attempt("vector_stores", "database", stores)
        checks += named
        for table in rules:
            checks += quality.check_table(catalog, table)
        if drills:
            checks += _drill(catalog, file, rules, drills)
        with suppress(*session.errors):
            if catalog.server.is_standby:
                checks = [_on_a_standby(check) for check in checks]
    return checks, sizes


def _on_a_standby(check: Check) -> Check:
    """A standby takes no writes, so a fix says where to run it."""
    if not check.fix or (check.name in _MENDED_IN_PLACE and check.status != "unavailable"):
        return check
    note = comment("This server is a standby. Run this on its primary.")
    steps = [note + step for step in check.steps[:1]] + check.steps[1:]
    return replace(check, fix=note + check.fix, steps=steps)


def _run(check: Callable[[Catalog], list[Check]], catalog: Catalog) -> list[Check]:
    if check in _TABLE_CHECKS:
        catalog.require_tables()
    return check(catalog)


def _unique_rule(catalog: Catalog, text: str) -> TableRules:
    """The rule that --unique TABLE.COLUMN asks for. Either name may hold dots.

    Unlike in a checks file, a wrong name is an error.
    """
    errors = []
    if "," in text and '"' not in text:
        raise InputError("--unique takes one TABLE.COLUMN. A key of several goes in a checks file.")
    for place in reversed([place for place, mark in enumerate(text) if mark == "."]):
        table = text[:place]
        column = text[place + 1 :]
        try:
            catalog.table(table).column(column)
        except InputError as error:
            errors.append(error)
        else:
            return TableRules(name=table, unique=(column,))
    raise (
        errors[0] if errors else InputError(f"--unique takes TABLE.COLUMN, not {short_repr(text)}.")
    )


def _drill(
    catalog: Catalog, file: ChecksFile, rules: Sequence[TableRules], drills: Drills
) -> list[Check]:
    attempt = catalog.session.attempt
    checks = []

    def time_writes() -> list[Check]:
        return [
            check
            for table in _tables_to_drill(catalog, rules)
            for check in attempt("insert_latency", table.sql, partial(writes.drill, catalog, table))
        ]

    if "writes" in drills.names:
        checks += attempt("insert_latency", "database", time_writes)
    if "backup" in drills.names:
        checks += attempt(
            "backup_restore", "database", partial(backup.drill, catalog, drills.server)
        )
    if "migration" in drills.names:
        rehearse = partial(migration.drill, catalog, drills.server, drills.ddl, file.queries)
        checks += attempt("migration", "named queries", rehearse)
    return checks


def _tables_to_drill(catalog: Catalog, rules: Sequence[TableRules]) -> list[Table]:
    """The tables of the checks file, or else the largest."""
    named = {}
    for rule in rules:
        with suppress(InputError):  # its own checks say so
            table = catalog.table(rule.name)
            named[table.oid] = table
    largest = sorted(catalog.tables, key=lambda table: -table.bytes)
    tables = [table for table in named.values() or largest if table.kind in "rp"]
    if not tables:
        raise Unavailable("There is no table to copy.")
    return tables if named else tables[:_DRILLED_BY_DEFAULT]
