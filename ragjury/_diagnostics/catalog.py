"""The database's tables, indexes and constraints, read once for all the checks."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ragjury._diagnostics.checks_file import Thresholds
from ragjury._diagnostics.session import Session, Unavailable, identifier
from ragjury._errors import InputError, not_found_error
from ragjury._formatting import format_list, short_repr


class Column(NamedTuple):
    """A table's column. `sql` is its name as SQL spells it."""

    number: int
    name: str
    sql: str
    type: str
    category: str
    modifier: int
    is_required: bool
    is_generated: bool
    has_default: bool
    # The type in full, with its length and any schema.
    type_sql: str


@dataclass
class Index:
    """A row of `indexes.sql`. A partitioned one has the scans and bytes of its parts."""

    oid: int
    table_oid: int
    name: str
    sql: str
    method: str
    is_partitioned: bool
    parent: int | None
    is_unique: bool
    is_exclusion: bool
    nulls_are_equal: bool
    is_primary: bool
    is_immediate: bool
    is_valid: bool
    is_needed: bool
    is_being_built: bool
    keys: list[int]
    included: list[int]
    orderings: list[str]
    expressions: str | None
    condition: str | None
    # Its CREATE INDEX, its WHERE and its keys as SQL, unless the table is locked.
    definition: str | None
    predicate: str | None
    keys_sql: list[str]
    scans: int
    bytes: int


@dataclass
class Table:
    """A row of `tables.sql`. A partitioned one has the sizes and counters of its parts."""

    oid: int
    schema: str
    schema_sql: str
    name: str
    sql: str
    kind: str
    parent: int | None
    # Its partitions, or the tables that inherit from it.
    children: list[int]
    is_locked: bool
    is_granted: bool
    has_row_security: bool
    hides_rows: bool
    is_populated: bool
    is_unlogged: bool
    bytes: int
    pages: int
    rows_per_page: float | None
    live: int
    dead: int
    full_scans: int
    scanned_rows: int
    columns: list[Column]
    indexes: list[Index] = field(default_factory=list)
    # With its partitions', which may have indexes of their own.
    index_bytes: int = 0
    index_scans: int = 0
    rows: int = 0

    @property
    def is_stored(self) -> bool:
        return self.kind in "rpm"

    @property
    def has_heirs(self) -> bool:
        """Whether other tables inherit from it. Partitions are no heirs."""
        return self.kind == "r" and bool(self.children)

    @property
    def without_children(self) -> str:
        """The table in SQL, without those that inherit from it, which its keys do not bind."""
        return f"ONLY {self.sql}" if self.kind == "r" else self.sql

    @property
    def bare_name(self) -> str:
        """The table's quoted name, without its schema."""
        return identifier(self.name)

    def named(self, numbers: Iterable[int]) -> list[Column]:
        """The columns that have these numbers."""
        by_number = {column.number: column for column in self.columns}
        return [by_number[number] for number in numbers]

    def column(self, name: str) -> Column:
        bare = unquoted(name)
        for fold in (str, str.casefold):
            if matches := [column for column in self.columns if fold(column.name) == fold(bare)]:
                return matches[0]
        raise not_found_error(
            f"column of {self.sql}", name, [column.name for column in self.columns]
        )

    @property
    def key(self) -> list[Column]:
        """The columns that tell rows apart, if any do."""
        for index in sorted(self.indexes, key=lambda index: not index.is_primary):
            if index.is_unique and index.is_valid and not (index.expressions or index.condition):
                columns = self.named(index.keys)
                if all(column.is_required for column in columns):
                    return columns
        return []

    def source(self, share: float = 1, alias: str = "t", *, only: bool = False) -> str:
        """The table for a FROM clause, sampled at this share.

        Even a sample of everything is no sequential scan in the statistics, so our own reading
        never makes a table look short of an index.
        """
        name = f"{self.without_children if only else self.sql} AS {alias}"
        sample = f" TABLESAMPLE SYSTEM ({share * 100:.6g}) REPEATABLE (0)"
        return name + sample if self.is_stored else name


def unquoted(name: str) -> str:
    """A name without the quotes that SQL may have put around it."""
    is_quoted = len(name) > 1 and name[0] == name[-1] == '"'
    return name[1:-1].replace('""', '"') if is_quoted else name


def whole_word(name: str) -> str:
    """The pattern for a name as SQL writes it, which no longer word matches."""
    as_written = re.escape(name.replace('"', '""'))
    return rf"(?<!\w){as_written}(?!\w)"


def mentions(sql: str, name: str) -> bool:
    """Whether SQL has this name in it as a whole word, in any letter case."""
    return re.search(whole_word(name), sql, re.IGNORECASE) is not None


class Catalog:
    """What the checks know of a database: its session, thresholds, tables and constraints."""

    def __init__(self, session: Session, thresholds: Thresholds) -> None:
        self.session = session
        self.thresholds = thresholds
        session.qualify = self._qualify
        # The tables that the named queries search. Their counts of full scans include our timing
        # of those queries, also from before they had their index.
        self.judged_by_plan: set[int] = set()
        # The columns that the user's rules require, each as its table's oid and its name.
        self.required: set[tuple[int, str]] = set()
        # The indexes that fixes would add: by schema and name, the table and the shape of each.
        self.suggested_indexes: dict[tuple[str, str], str] = {}

    @cached_property
    def server(self) -> Any:
        return self.session.catalog("server")[0]

    @property
    def relations(self) -> dict[int, Table]:
        """Every table, view and partition, by oid. A failed read is not tried again."""
        if isinstance(self._relations, Unavailable):
            raise self._relations
        return self._relations

    @cached_property
    def _relations(self) -> dict[int, Table] | Unavailable:
        try:
            return self._read()
        except self.session.errors as error:
            return self.session.explain(error)

    def _read(self) -> dict[int, Table]:
        tables = {}
        for row in self.session.catalog("tables"):
            columns = [Column(**column) for column in row.columns or ()]
            tables[row.oid] = table = Table(**(row._asdict() | {"columns": columns}))
            # The live count is the second choice: it starts from nothing when statistics are reset.
            table.rows = round((table.rows_per_page or 0) * table.pages) or table.live
        indexes = {
            row.oid: Index(**row._asdict())
            for row in self.session.catalog("indexes", **self._scope(tables))
        }
        for index in indexes.values():
            table = tables[index.table_oid]
            table.indexes.append(index)
            table.index_bytes += index.bytes
            table.index_scans += index.scans
        _add_to_parents(indexes, ("scans", "bytes"))
        counters = ("live", "dead", "full_scans", "scanned_rows", "index_scans")
        _add_to_parents(tables, ("bytes", "pages", "rows", "index_bytes", "is_locked", *counters))
        return tables

    @staticmethod
    def _scope(tables: dict[int, Table]) -> dict[str, Any]:
        return {"tables": list(tables), "locked": [t.oid for t in tables.values() if t.is_locked]}

    @property
    def tables(self) -> list[Table]:
        """The tables that hold data, with a partitioned one standing for its parts."""
        return [t for t in self.relations.values() if t.is_stored and t.parent is None]

    def require_tables(self) -> None:
        """Stop a check on tables if there are none, since it would pass on nothing."""
        if not self.tables:
            raise Unavailable("The database has no table to check.")

    @cached_property
    def constraints(self) -> list[Any]:
        rows = self.session.catalog("constraints", **self._scope(self.relations))
        return [row for row in rows if row.kind != "f" or row.parent_oid in self.relations]

    def references_to(self, table: Table) -> list[Any]:
        """The foreign keys that refer to a table."""
        return self._references.get(table.oid, [])

    @cached_property
    def _references(self) -> dict[int, list[Any]]:
        by_parent: dict[int, list[Any]] = {}
        for constraint in self.constraints:
            if constraint.kind == "f":
                by_parent.setdefault(constraint.parent_oid, []).append(constraint)
        return by_parent

    @cached_property
    def functions(self) -> list[Any]:
        """The rows of `functions.sql`."""
        return self.session.catalog("functions")

    @cached_property
    def taken_names(self) -> set[tuple[str, str]]:
        """The schema and the name of every table and index."""
        return {
            (table.schema, name)
            for table in self.relations.values()
            for name in (table.name, *(index.name for index in table.indexes))
        }

    @cached_property
    def recorded_statements(self) -> list[Any]:
        """The rows of `statements.sql`, or none if pg_stat_statements cannot be read."""
        if schema := self.extension_schema("pg_stat_statements"):
            with suppress(*self.session.errors):
                return self.session.catalog("statements", schema)
        return []

    def extension_schema(self, name: str) -> str | None:
        """The schema of an extension, as SQL spells it, or `None` if that is not installed."""
        schemas: dict[str, str] = self.server.extensions
        return schemas.get(name)

    @cached_property
    def search_path(self) -> list[str]:
        return list(self.session.read("SELECT current_schemas(false)::text[] AS names")[0].names)

    @cached_property
    def _by_folded_spelling(self) -> dict[str, list[Table]]:
        tables: dict[str, list[Table]] = {}
        for table in self.relations.values():
            for spelling in {spelling.casefold() for spelling in _spellings(table)}:
                tables.setdefault(spelling, []).append(table)
        return tables

    def table(self, name: str) -> Table:
        """The table of this name, spelt as in SQL or plainly, in any letter case."""
        alike = self._by_folded_spelling.get(name.casefold(), [])
        # Otherwise a table named "other.t" would be taken for the table t of the schema other.
        if exact := [table for table in alike if table.sql == name]:
            return exact[0]
        for fold in (str, str.casefold):
            matches = [t for t in alike if fold(name) in map(fold, _spellings(t))]
            visible = [t for schema in self.search_path for t in matches if t.schema == schema]
            if visible or len(matches) == 1:
                return (visible or matches)[0]
            if matches:
                raise InputError(
                    f"{short_repr(name)} could be any of {format_list(t.sql for t in matches)}."
                )
        raise not_found_error("table", name, [table.name for table in self.relations.values()])

    def root_table(self, schema: str | None, name: str) -> Table | None:
        """The table that a plan names, or the partitioned table that it is a part of."""
        table = next(
            (t for t in self.relations.values() if (t.schema, t.name) == (schema, name)), None
        )
        while table and table.parent in self.relations:
            table = self.relations[table.parent or 0]
        return table

    def _qualify(self, name: str) -> str:
        known = self.__dict__.get("_relations")
        tables = known.values() if isinstance(known, dict) else ()
        return next(
            (t.sql for t in tables if t.name == name and not t.is_granted), identifier(name)
        )

    def obstacle(self, *tables: Table) -> Unavailable | None:
        """Why the rows of these tables cannot be read, if so."""
        if grants := self.lacking_grants(tables):
            return grants
        for table in tables:
            if table.is_unlogged and self.server.is_standby:
                return Unavailable("A standby has none of the rows of an unlogged table.")
            if table.is_locked:
                return Unavailable("Another session locks the table, and the check does not wait.")
            if not table.is_populated:
                return Unavailable(
                    "It has never been refreshed.", f"REFRESH MATERIALIZED VIEW {table.sql};"
                )
        return None

    def lacking_grants(self, tables: Sequence[Table]) -> Unavailable | None:
        """All the grants that reading these tables takes, so that one round of them is enough."""
        role = self.server.role
        causes = []
        grants = []
        for schema in dict.fromkeys(identifier(t.schema) for t in tables if not t.is_granted):
            causes.append(f"The role {role} needs SELECT on the tables of the schema {schema}.")
            grants.append(f"GRANT USAGE ON SCHEMA {schema} TO {role};")
            grants.append(f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {role};")
        # The checks on a vector column call the functions of its extension.
        types = [c.type_sql for table in tables if not table.is_granted for c in table.columns]
        for schema in self.server.closed_extension_schemas:
            if any(type_sql.startswith(f"{schema}.") for type_sql in types):
                grants.append(f"GRANT USAGE ON SCHEMA {schema} TO {role};")
        if any(table.hides_rows for table in tables):
            causes.append(f"Row security hides rows from the role {role}, which needs BYPASSRLS.")
            grants.append(f"ALTER ROLE {role} BYPASSRLS;")
        return Unavailable(" ".join(causes), "\n".join(grants)) if grants else None

    def grants_for_query(self, sql: str, *, hidden_only: bool = False) -> Unavailable | None:
        """The grants that the role lacks on the tables that a query names.

        The server's error names only the first. `hidden_only` asks about row security alone.
        """
        if isinstance(self._relations, Unavailable):
            return None
        words = {
            unquoted(word) if word[0] == '"' else word.lower()
            for word in re.findall(r'(?:"[^"]*")+|[\w$]+', sql)
        }
        named = [table for table in self.relations.values() if table.name in words]
        # Another schema may have a table of the same name, which the query cannot mean.
        path = self.session.read("SHOW search_path")[0].search_path
        schemas = words | {unquoted(name.strip()) for name in path.split(",")}
        meant = [table for table in named if table.schema in schemas]
        return self.lacking_grants([t for t in meant if t.hides_rows or not hidden_only])

    def needs_statistics(self, what: str) -> Unavailable:
        """Why a check cannot see `what`, a plural, which only pg_read_all_stats may."""
        role = self.server.role
        grant = f"GRANT pg_read_all_stats TO {role}"
        # A role that is NOINHERIT would be a member, and still see nothing.
        if not self.server.role_inherits:
            is_per_grant = self.server.major >= 16
            grant += " WITH INHERIT TRUE" if is_per_grant else f";\nALTER ROLE {role} INHERIT"
        detail = f"{what} are hidden from the role {role}, which needs pg_read_all_stats."
        return Unavailable(detail, f"{grant};")


def _spellings(table: Table) -> list[str]:
    names = (table.name, identifier(table.name))
    schemas = (table.schema, identifier(table.schema))
    return [*names, *(f"{schema}.{name}" for schema in schemas for name in names)]


def _add_to_parents(parts: dict[int, Any], names: Iterable[str]) -> None:
    """Add each part's counters to its ancestors, which report nothing of their own."""
    direct_values = {
        oid: {name: getattr(part, name) for name in names} for oid, part in parts.items()
    }
    for oid, part in parts.items():
        while part := parts.get(part.parent):
            for name, value in direct_values[oid].items():
                setattr(part, name, getattr(part, name) + value)
