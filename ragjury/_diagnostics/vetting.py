"""What a set-up can choose from in a database, and whether what it names can be checked there."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.checks import queries
from ragjury._diagnostics.checks_file import ChecksFile, Query, Thresholds
from ragjury._diagnostics.rag.stores import find_stores, vector_columns
from ragjury._diagnostics.session import Session, identifier, is_a_timeout, quoted_values
from ragjury._errors import InputError, ServiceError
from ragjury._formatting import short_repr

# A query is run once, since only that shows a function that writes. A slow one is not refused.
_TRIAL_S = 2
_ROWS_READ_FOR_KEYS = 500
_MAX_KEYS = 100
_SPELLS_A_PASSWORD = re.compile(
    r"://[^\s/:@']*:[^\s@']+@"  # in a URL
    r"|(?:password|passwd|pwd)\w*\"?\s*(?:=\s*|\s)e?'[^']"  # after its keyword or its column
    r"|\b(?:crypt\s*\(|pgp_sym_\w+\s*\([^,]*,)\s*'",  # as an argument of pgcrypto's
    re.IGNORECASE,
)
_IN_CONNECTION_STRING = re.compile(r"\b(?:password|pwd)\s*=\s*[^\s']", re.IGNORECASE)


@dataclass(frozen=True)
class TableColumns:
    """A table and its columns, each spelt as a checks file would.

    `sql` is the table as a finding names it. `metadata_keys` are those in the first rows of a
    vector store's JSON columns.
    """

    name: str
    sql: str
    columns: list[str]
    vector_columns: list[str]
    metadata_keys: list[str]


def list_tables(address: Address, spellings: Iterable[str] = ()) -> list[TableColumns]:
    """The database's tables, by name. A table that one of `spellings` names keeps that spelling."""
    with Session(address) as session:
        catalog = Catalog(session, Thresholds())
        try:
            names = _shortest_names(catalog)
            for spelling in spellings:
                with suppress(InputError):  # its own checks say that it is gone
                    names[catalog.table(spelling).oid] = spelling
        except session.errors as error:
            cause = session.explain(error)
            raise ServiceError(f"Cannot list the tables of {address}. {cause}") from None
        listed = [_with_columns(session, table, names[table.oid]) for table in catalog.tables]
    return sorted(listed, key=lambda table: table.name.casefold())


def _with_columns(session: Session, table: Table, name: str) -> TableColumns:
    vectors = [_spelling(column) for column in vector_columns(table)]
    keys: list[str] = []
    for column in table.columns:
        if vectors and column.type in ("json", "jsonb"):
            with suppress(*session.errors):  # a key can also be typed in
                rows = session.read(
                    f"""SELECT DISTINCT jsonb_object_keys(document) AS key
                          FROM (SELECT {column.sql}::jsonb AS document FROM {table.source()}
                                 LIMIT {_ROWS_READ_FOR_KEYS}) first_rows
                         WHERE jsonb_typeof(document) = 'object' ORDER BY 1 LIMIT {_MAX_KEYS}"""
                )
                # LlamaIndex keeps its own fields under such names.
                keys += [row.key for row in rows if not row.key.startswith("_node_")]
    columns = [_spelling(column) for column in table.columns]
    return TableColumns(name, table.sql, columns, vectors, keys)


def _shortest_names(catalog: Catalog) -> dict[int, str]:
    """Each table's bare name where that is plain and no other table has it, else its full one."""
    counts = Counter(table.name for table in catalog.relations.values())

    def name(table: Table) -> str:
        is_plain = table.schema == "public" and re.fullmatch(r"\w+", table.name)
        return table.name if is_plain and counts[table.name] == 1 else table.sql

    return {table.oid: name(table) for table in catalog.tables}


def _spelling(column: Column) -> str:
    # A checks file drops the spaces around a name, and the quotes.
    is_plain = column.name == column.name.strip() and not column.name.startswith('"')
    return column.name if is_plain else identifier(column.name)


def vet(address: Address, setup: ChecksFile) -> None:
    """Raise an `InputError` if a set-up holds a password, or does not fit the database."""
    for text in _free_texts(setup):
        if _holds_password(address, text):
            raise InputError(
                "This seems to hold a password, and none is stored. Take it out, and try again."
            )
    if not (setup.tables or setup.queries or setup.vector_stores):
        return
    with Session(address) as session:
        catalog = Catalog(session, setup.thresholds)
        try:
            _find_names(catalog, setup)
        except session.errors as error:
            cause = session.explain(error)
            raise ServiceError(f"Cannot list the tables of {address}. {cause}") from None
        for query in setup.queries:
            _try_query(session, query)


def _free_texts(setup: ChecksFile) -> list[str]:
    return [
        *(text for query in setup.queries for text in (query.name, query.sql)),
        *(text for table in setup.tables for pair in table.forbid.items() for text in pair),
    ]


def _holds_password(address: Address, text: str) -> bool:
    passwords = filter(None, [address.parameters.get("password"), os.environ.get("PGPASSWORD")])
    values = quoted_values(text)
    # Outside strings and comments, a password that is a plain word may as well be a table's name.
    return (
        bool(_SPELLS_A_PASSWORD.search(text))
        or any(_IN_CONNECTION_STRING.search(value) for value in values)
        or any(
            re.search(rf"(?<!\w){re.escape(password)}(?!\w)", value)
            for password in passwords
            for value in (values if re.fullmatch(r"[a-z_]+|\d{1,5}", password) else [text])
        )
    )


def _find_names(catalog: Catalog, setup: ChecksFile) -> None:
    for rules in setup.tables:
        table = catalog.table(rules.name)
        for name in (*rules.required, *rules.not_future, *chain.from_iterable(rules.unique_keys)):
            table.column(name)
    _, misfits = find_stores(catalog, setup.vector_stores)
    if misfits:
        raise misfits[0][1]


def _try_query(session: Session, query: Query) -> None:
    try:
        with session.transaction(_TRIAL_S):
            queries.run_once(session, query.statement)
    except session.errors as error:
        if not is_a_timeout(error):
            cause = session.explain(error)
            raise InputError(f"The query {short_repr(query.name)} is refused. {cause}") from None
