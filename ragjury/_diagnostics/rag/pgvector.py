"""The extension itself: how its names are spelt here, its settings, and its indexes."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from ragjury._diagnostics.catalog import Catalog, Column, Index, Table
from ragjury._diagnostics.checks_file import Distance
from ragjury._diagnostics.fixes.script import Fix, do_block

TYPES = ("vector", "halfvec", "sparsevec")
OPERATORS: dict[Distance, str] = {
    "cosine": "<=>",
    "l2": "<->",
    "inner_product": "<#>",
    "l1": "<+>",
}
DISTANCES = {operator: distance for distance, operator in OPERATORS.items()}
DISTANCE_WORDS: dict[Distance, str] = {
    "cosine": "cosine distance",
    "l2": "L2 distance",
    "inner_product": "inner product",
    "l1": "L1 distance",
}
# By index method, the setting that trades time for recall.
SEARCH_SETTINGS = {"hnsw": "hnsw.ef_search", "ivfflat": "ivfflat.probes"}


class VectorIndex(NamedTuple):
    """An index that serves a search which orders by `expression` and `operator`."""

    table: Table
    entry: Index
    expression: str
    type_sql: str
    operator_class: str
    operator: str
    operator_sql: str
    lists: int

    @property
    def condition(self) -> str:
        """The rows that it holds."""
        return self.entry.predicate or "true"


class Pgvector:
    """pgvector as one database has it."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._indexes: dict[int, list[VectorIndex]] = {}

    @cached_property
    def _prefix(self) -> str:
        schema = self.catalog.extension_schema("vector")
        # Any other schema may be on our role's search path, and not on that of who runs a fix.
        is_usual = schema == "public" and "public" in self.catalog.search_path
        return "" if is_usual else f"{schema}."

    def name(self, name: str) -> str:
        """One of its types, functions or operator classes, in SQL."""
        return self._prefix + name

    def dimensions(self, column: Column) -> str:
        """SQL for the length of a vector in the table `t`."""
        if column.type == "sparsevec":  # it has no such function, and its text ends in "/LENGTH"
            return f"split_part(t.{column.sql}::text, '/', 2)::int"
        return f"{self.name('vector_dims')}(t.{column.sql})"

    def is_zero(self, column: Column) -> str:
        """SQL for whether a vector in the table `t` holds only zeros."""
        norm = self.name("vector_norm" if column.type == "vector" else "l2_norm")
        return f"{norm}(t.{column.sql}) = 0"

    def indexes(self, table: Table, column: Column) -> list[VectorIndex]:
        """The table's own indexes that order by a distance from this column or an expression of it.

        Other extensions' methods count too.
        """
        if table.oid not in self._indexes:
            entries = {index.oid: index for index in table.indexes}
            self._indexes[table.oid] = [
                VectorIndex(table, entries[oid], *shape)
                for oid, *shape in self.catalog.session.catalog("vector_index", table=table.oid)
                if oid in entries
            ]
        number = table.column(column.sql).number
        return [
            index
            for index in self._indexes[table.oid]
            if index.entry.keys[0] == number
            or f":varattno {number} " in (index.entry.expressions or "")
        ]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Its settings by name, each with the `setting` and the `source` that our role gets."""
        rows = self.catalog.session.read(
            f"SELECT {self._loading}; "
            "SELECT name, setting, source, boot_val FROM pg_settings "
            r"WHERE name ~ '^(hnsw|ivfflat)\.'"
        )
        return {row.name: row for row in rows}

    @property
    def has_iterative_scans(self) -> bool:
        """Whether an index scan can go on until a filter has let enough rows through."""
        return "hnsw.iterative_scan" in self.settings

    @property
    def _loading(self) -> str:
        """A value that loads the library. Until then a session does not know its settings."""
        return f"'[1]'::{self.name('vector')}"

    def is_set_for_the_database(self, *names: str) -> bool:
        """Whether ALTER DATABASE would change these settings for our role."""
        sources = (self.settings[name].source for name in names)
        return not any("user" in source or source in ("client", "session") for source in sources)

    def set(
        self, values: Mapping[str, object], table: Table, *notes: str, is_optional: bool = False
    ) -> Fix:
        """The fix that changes settings for every new session.

        If that `is_optional`, a role that owns the table but not the database only gets a warning.
        """
        if any(self.settings[name].source in ("client", "session") for name in values):
            wanted = " and ".join(f"{name} = {value}" for name, value in values.items())
            return Fix((f"The connection's own options hold the setting, so set {wanted} there.",))
        server = self.catalog.server
        notes += (
            "Only new sessions take up a setting, so reconnect the application and its pool.",
        )
        lines = ["  -- Until pgvector is loaded, only a superuser may store its settings."]
        lines.append(f"  PERFORM {self._loading};")
        is_database = self.is_set_for_the_database(*values)
        for name, value in values.items():
            change = f"SET {name} = {value}"
            if is_database:
                lines.append(f"  EXECUTE format('ALTER DATABASE %I {change}', current_database());")
            else:  # a role's own setting would hide the database's
                lines.append(f"  ALTER ROLE {server.role} IN DATABASE {server.database} {change};")
        if is_optional:
            lines.append("EXCEPTION WHEN insufficient_privilege THEN")
            lines.append("  RAISE WARNING 'The setting was not changed: %', SQLERRM;")
        return Fix(notes, (do_block("\n".join(lines)),), tables=(table.sql,) if is_database else ())
