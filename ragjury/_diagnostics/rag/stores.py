"""Vector stores: which tables hold embeddings, what made them, and what each column is for."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum
from functools import cached_property
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.checks_file import VectorStore
from ragjury._diagnostics.findings import VISIBLE
from ragjury._diagnostics.rag.census import Census
from ragjury._diagnostics.rag.pgvector import TYPES, Pgvector, VectorIndex
from ragjury._diagnostics.session import Unavailable
from ragjury._errors import InputError

# Below this, an exact search is quick and needs no index.
MIN_INDEXED_ROWS = 1_000
MAX_EXAMPLES = 10
_JSON = ("json", "jsonb")
# The usual names of each kind of column, the likeliest first.
_TEXT_NAMES = (
    *("content", "text", "chunk", "chunk_text", "page_content", "passage", "document", "body"),
    *("contents", "chunk_content", "text_content", "passage_text"),
)
_METADATA_NAMES = ("cmetadata", "metadata_", "langchain_metadata", "metadata", "meta")
_COLLECTION_NAMES = (
    *("collection_id", "collection", "collection_name", "embedding_model", "embedding_model_id"),
    *("embedding_model_name", "model_id", "model", "model_name"),
)
# The names of columns and keys that keep rows apart, so that no one search sees them all. This
# reads the same to Python and to PostgreSQL.
SCOPE_NAME = re.compile(
    "(^|_)(tenant|user|owner|org|organi[sz]ation|workspace|account|customer|client|team|project"
    "|namespace|collection|model|lang|language|locale|version|session|conversation|thread)"
    "_?(id|uuid|name)?$",
    re.IGNORECASE,
)


class Library(Enum):
    """The class that made a table."""

    LANGCHAIN_SHARED = "LangChain's PGVector"
    LANGCHAIN = "LangChain's PGVectorStore"
    LLAMAINDEX = "LlamaIndex's PGVectorStore"


def _library(table: Table) -> Library | None:
    names = {column.name for column in table.columns}
    if table.name == "langchain_pg_embedding" and {"collection_id", "cmetadata"} <= names:
        return Library.LANGCHAIN_SHARED
    if {"text", "metadata_", "node_id"} <= names:
        return Library.LLAMAINDEX
    # Each of its columns can be given another name, so any one of its marks will do.
    if names & {"langchain_id", "langchain_metadata"} or any(
        index.name.endswith("langchainvectorindex") for index in table.indexes
    ):
        return Library.LANGCHAIN
    return None


class Store:
    """One vector column, with its table. In the SQL that it gives, the table is called `t`.

    Attributes:
        described: What the checks file says of it.
        collection: The column that divides the rows into sets which are searched apart, and so may
            come from different models.
    """

    def __init__(
        self, pgvector: Pgvector, table: Table, column: Column, described: VectorStore | None = None
    ) -> None:
        self.pgvector = pgvector
        self.catalog = pgvector.catalog
        self.table = table
        self.column = column
        self.subject = f"{table.sql}.{column.sql}"
        self.library = _library(table)
        self.described = described = described or VectorStore(table="-")
        texts = [c for c in table.columns if c.category == "S"]
        documents = [c for c in table.columns if c.type in _JSON]
        self.text = self._pick(described.text, _TEXT_NAMES, texts, "text")
        self.metadata = self._pick(described.metadata, _METADATA_NAMES, documents, "JSON")
        self.collection = self._pick(described.collection, _COLLECTION_NAMES, table.columns, "")
        if self.metadata is None and len(documents) == 1:
            self.metadata = documents[0]
        if self.collection is None and not self.is_typed:
            self.collection = self._indexed_apart_by()

    def _indexed_apart_by(self) -> Column | None:
        """The column by which partial indexes on casts divide the rows, as pgvector advises."""
        numbers = {
            int(number)
            for index in self.table.indexes
            if f":varattno {self.column.number} " in (index.expressions or "")
            for number in re.findall(r":varattno (\d+)", index.condition or "")
        }
        columns = [c for c in self.table.columns if c.number in numbers and c != self.column]
        return columns[0] if len(columns) == 1 and columns[0].type not in _JSON else None

    def _pick(
        self, name: str | None, usual: Iterable[str], fitting: Sequence[Column], kind: str
    ) -> Column | None:
        if name is None:
            return next((c for each in usual for c in fitting if c.name.lower() == each), None)
        if (column := self.table.column(name)) not in fitting:
            raise InputError(f"{self.table.sql}.{column.sql} is not a {kind} column.")
        return column

    def read(self, sql: str) -> list[Any]:
        """Run a query on its rows."""
        if cause := self.catalog.obstacle(self.table):
            raise cause
        return self.catalog.session.read(sql, self.catalog.thresholds.timeout_s)

    def literal(self, value: object) -> str:
        return self.catalog.session.literal(value)

    @cached_property
    def share(self) -> float:
        """The share of its rows that a check reads. A row with a long vector counts by its kB."""
        size = max(self.table.rows, self.table.bytes / 1000, 1)
        return min(1, self.catalog.thresholds.sample_rows / size)

    @property
    def census(self) -> Census:
        """The count of its embeddings. A failed read is not tried again."""
        if isinstance(self._census, Unavailable):
            raise self._census
        return self._census

    @cached_property
    def _census(self) -> Census | Unavailable:
        # One row of another length breaks every search, so no sample will do where one can be.
        share = self.share if self.is_typed else 1
        try:
            rows = self.read(
                f"SELECT {self.collection_sql} AS collection, "
                f"{self.pgvector.dimensions(self.column)} AS dimensions, count(*) AS rows, "
                f"count(*) FILTER (WHERE {self.pgvector.is_zero(self.column)}) AS zeros "
                f"FROM {self.table.source(share)} GROUP BY 1, 2"
            )
        except self.catalog.session.errors as error:
            return self.catalog.session.explain(error)
        return Census(rows, share) if rows else Unavailable("The table has no rows to check.")

    @property
    def is_typed(self) -> bool:
        """Whether the column's type fixes the number of dimensions."""
        return self.column.modifier > 0

    @property
    def collection_sql(self) -> str:
        return f"coalesce(t.{self.collection.sql}::text, '')" if self.collection else "''::text"

    @cached_property
    def collection_names(self) -> dict[str, str]:
        """The names of LangChain's collections, by their ids."""
        table = self.catalog.root_table(self.table.schema, "langchain_pg_collection")
        if table and self.library is Library.LANGCHAIN_SHARED:
            with suppress(*self.catalog.session.errors):
                return dict(self.read(f"SELECT uuid::text, name FROM {table.source()}"))
        return {}

    def collection_name(self, collection: str) -> str:
        return self.collection_names.get(collection, collection)

    @property
    def differs(self) -> str:
        """SQL for whether a vector's length is not that of most in its collection."""
        length = self.pgvector.dimensions(self.column)
        if len(lengths := set(self.census.prevailing.values())) == 1:
            return f"{length} <> {lengths.pop()}"
        mixed: dict[int, list[str]] = {}
        for collection in self.census.differing:
            mixed.setdefault(self.census.prevailing[collection], []).append(
                self.literal(collection)
            )
        parts = [
            f"{self.collection_sql} IN ({', '.join(collections)}) AND {length} <> {usual}"
            for usual, collections in mixed.items()
        ]
        return f"({' OR '.join(parts)})" if parts else "false"

    @property
    def is_searchable(self) -> str:
        """SQL for whether a row has an embedding by which a search can find it."""
        is_sound = f"NOT {self.pgvector.is_zero(self.column)}"
        return is_sound if self.is_typed else f"{is_sound} AND NOT {self.differs}"

    @property
    def has_text(self) -> str:
        """SQL for whether a row's text is neither NULL nor blank."""
        return f"coalesce(t.{self.text.sql}, '') ~ {VISIBLE}" if self.text else "true"

    def column_or_key(self, name: str) -> tuple[Column | None, str]:
        """The column that has this name, if any; and the key of the metadata that it may mean.

        A name that begins with the metadata's own and a dot can only mean a key.
        """
        if self.metadata is None:
            return self.table.column(name), ""
        for prefix in (f"{self.metadata.name}.", "metadata."):
            if name.startswith(prefix):
                return None, name.removeprefix(prefix)
        with suppress(InputError):
            return self.table.column(name), name
        return None, name

    def filtered_by(self, name: str) -> Column | str:
        """The column, or else the key of the metadata, that a filter of this name is on."""
        column, key = self.column_or_key(name)
        # These two can filter on nothing but the metadata.
        is_metadata_only = self.library in (Library.LANGCHAIN_SHARED, Library.LLAMAINDEX)
        return key if column is None or (is_metadata_only and key) else column

    @property
    def may_be_filtered(self) -> bool:
        """Whether it has something to filter on, and the set-up does not say what searches do."""
        return "filters" not in self.described.model_fields_set and any(
            column != self.text and [column] != self.table.key and column.type not in TYPES
            for column in self.table.columns
        )

    def path_of(self, key: str) -> list[str]:
        """The nested keys that a filter's key stands for. LlamaIndex takes a dot as part of one."""
        return [key] if self.library is Library.LLAMAINDEX else key.split(".")

    @cached_property
    def parts(self) -> list[Table]:
        """The tables that hold its rows: its partitions, or itself."""
        children: dict[int | None, list[Table]] = {}
        for table in self.catalog.relations.values():
            children.setdefault(table.parent, []).append(table)
        pending = [self.table]
        parts = []
        while pending:
            table = pending.pop(0)
            pending += children.get(table.oid, [])
            if table.kind != "p":
                parts.append(table)
        return parts

    @cached_property
    def indexes(self) -> list[VectorIndex]:
        """The vector indexes on its parts."""
        if self.table.is_locked and (cause := self.catalog.obstacle(self.table)):
            raise cause
        return [index for part in self.parts for index in self.pgvector.indexes(part, self.column)]

    @property
    def naming(self) -> dict[str, str]:
        """The SQL for what names a row, by heading."""
        if self.table.key:
            return {column.name: f"t.{column.sql}" for column in self.table.key}
        return {"ctid": "t.ctid"} if self.table.is_stored else {}

    def examples(self, condition: str, share: float = 1, **more: str) -> list[dict[str, Any]]:
        """A few rows that meet a condition: only what names them, and the SQL in `more`."""
        shown = dict(self.naming)
        if self.library is Library.LLAMAINDEX:
            shown["node_id"] = "t.node_id"
        if self.collection:
            shown["collection"] = self.collection_sql
        shown |= more
        cells = ", ".join(f"left(({sql})::text, 80)" for sql in shown.values())
        try:
            rows = self.read(
                f"SELECT ARRAY[{cells}]::text[] AS cells FROM {self.table.source(share)} "
                f"WHERE {condition} LIMIT {MAX_EXAMPLES}"
            )
        except self.catalog.session.errors:
            return []  # the finding stands without them
        examples = [dict(zip(shown, row.cells, strict=True)) for row in rows]
        for example in examples if self.collection else ():
            example["collection"] = self.collection_name(example["collection"])
        return examples


def vector_columns(table: Table) -> list[Column]:
    return [column for column in table.columns if column.type in TYPES]


def _described_stores(pgvector: Pgvector, described: VectorStore) -> list[Store]:
    table = pgvector.catalog.table(described.table)
    if not table.is_stored:
        raise InputError(f"{table.sql} is a view or a foreign table. Name the table behind it.")
    columns = vector_columns(table)
    if described.embedding:
        if (column := table.column(described.embedding)) not in columns:
            raise InputError(f"{table.sql}.{column.sql} is not a vector column.")
        columns = [column]
    if not columns:
        raise InputError(f"{table.sql} has no vector column.")
    stores = [Store(pgvector, table, column, described) for column in columns]
    for name in filter(None, (described.id, *described.filters)):
        stores[0].column_or_key(name)
    return stores


def find_stores(
    catalog: Catalog, descriptions: Iterable[VectorStore]
) -> tuple[list[Store], list[tuple[str, InputError]]]:
    """Every vector column as a store; and each description that does not fit, with the reason."""
    pgvector = Pgvector(catalog)
    stores: dict[str, Store] = {}
    misfits = []
    for described in descriptions:
        try:
            stores |= {store.subject: store for store in _described_stores(pgvector, described)}
        except InputError as error:
            misfits.append((described.table, error))
    # Other extensions have a type called vector too.
    if catalog.extension_schema("vector") is None:
        return [], misfits
    for table in catalog.tables:
        for column in vector_columns(table):
            store = Store(pgvector, table, column)
            stores.setdefault(store.subject, store)
    return list(stores.values()), misfits
