"""The checks file: what the user expects of a database."""

import hashlib
import json
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from ragjury._records.diagnosis import FINDING_STATUSES, Check
from ragjury._records.rubric import Name, Words

Amount = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]
Sql = Annotated[Words, Field(min_length=1)]
Distance = Literal["cosine", "l2", "inner_product", "l1"]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Thresholds(_Strict):
    """The limits that the checks hold a database to."""

    read_p95_ms: Amount = 50
    insert_p95_ms: Amount = 30
    duplicate_rate: Share = 0.01
    cache_hit_rate: Share = 0.9
    vector_recall: Share = 0.9
    # A query that looks at more rows than this, for few results, is missing an index.
    rows_examined: Amount = 10_000
    long_query_s: Amount = 60
    blocked_query_s: Amount = 1
    # How old the statistics must be before an index counts as unused.
    unused_after_days: Amount = 7
    # The age of the oldest unfrozen transaction id or multixact id.
    wraparound_age: Annotated[int, Field(ge=1, le=2**31)] = 500_000_000
    replication_lag_s: Amount = 10
    replication_lag_mb: Amount = 64
    # A table or an index is bloated if it wastes both this share of its space and this much.
    bloat_share: Share = 0.5
    bloat_mb: Amount = 10
    # Data checks read a sample of a table that has more rows than this.
    sample_rows: Annotated[int, Field(ge=100)] = 1_000_000
    # A fix is not tried if its copy would be larger than this.
    max_copy_gb: Amount = 10
    timeout_s: Annotated[float, Field(ge=0.01, le=86_400)] = 30


class Query(_Strict):
    """A named query to time and explain, with thresholds of its own if it needs them."""

    name: Name
    sql: Sql
    p95_ms: Amount | None = None
    rows_examined: Amount | None = None

    @property
    def statement(self) -> str:
        """The SQL without its closing semicolon, so that it can be a subquery."""
        return re.sub(r";(\s|;|--[^\n']*+)*\Z", "", self.sql)


class TableRules(_Strict):
    """The rules on one table's rows."""

    name: Name
    required: tuple[Name, ...] = ()
    not_future: tuple[Name, ...] = ()
    # Each a column, or a list of columns that are one key together.
    unique: tuple[Name | Annotated[tuple[Name, ...], Field(min_length=1)], ...] = ()
    # Conditions that no row may meet, by name.
    forbid: dict[Name, Sql] = Field(default_factory=dict)

    @property
    def unique_keys(self) -> list[tuple[str, ...]]:
        """The columns of each unique key."""
        return [(key,) if isinstance(key, str) else key for key in self.unique]

    def merged_with(self, other: Self) -> Self:
        """The rules of both, each once."""
        both = {
            part: tuple(dict.fromkeys(getattr(self, part) + getattr(other, part)))
            for part in ("required", "not_future", "unique")
        }
        return self.model_copy(update=both | {"forbid": self.forbid | other.forbid})


class VectorStore(_Strict):
    """A table of chunks and their embeddings. What is left out here is worked out from the table.

    Attributes:
        embedding: The vector column, where the table has several.
        text: The column that holds a chunk's text.
        metadata: The JSON column that holds its metadata.
        collection: The column that divides the rows into sets which may come from different models.
        id: The column, or the key of the metadata, that holds the ids that a golden set names.
        distance: The distance that searches order by.
        filters: The columns, or keys of the metadata, that searches filter on. An empty list
            says that they use no filter.
        k: How many rows a search asks for.
    """

    table: Name
    embedding: Name | None = None
    text: Name | None = None
    metadata: Name | None = None
    collection: Name | None = None
    id: Name | None = None
    distance: Distance | None = None
    filters: tuple[Name, ...] = ()
    k: Annotated[int, Field(ge=1, le=500)] = 10


class Ignored(_Strict):
    """Findings that the user accepts: a check's name, and a pattern for its subject."""

    check: Name
    subject: Words = "*"


class ChecksFile(_Strict):
    """The content of a checks file."""

    # Released checks files call this table `targets`.
    thresholds: Thresholds = Field(
        default=Thresholds(), validation_alias=AliasChoices("thresholds", "targets")
    )
    queries: tuple[Query, ...] = ()
    tables: tuple[TableRules, ...] = ()
    vector_stores: tuple[VectorStore, ...] = ()
    # The stored golden set whose relevant ids the vector stores must hold.
    golden_set: Name | None = None
    ignore: tuple[Ignored, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _has_one_table_of_thresholds(cls, content: Any) -> Any:
        if isinstance(content, dict) and {"thresholds", "targets"} <= content.keys():
            raise ValueError("targets is another name for thresholds, so give only one of them")
        return content

    @model_validator(mode="after")
    def _has_distinct_queries(self) -> Self:
        if len({query.name for query in self.queries}) < len(self.queries):
            raise ValueError("each query needs a name of its own")
        return self

    @property
    def content(self) -> dict[str, Any]:
        """What a file would say, as plain values. It is empty if nothing is set."""
        content = self.model_dump(mode="json", exclude_defaults=True)
        for written, store in zip(
            content.get("vector_stores", ()), self.vector_stores, strict=True
        ):
            # An empty list says that searches have no filter; none says that this is not known.
            if "filters" in store.model_fields_set:
                written["filters"] = list(store.filters)
        return content

    @property
    def digest(self) -> str:
        """A short text that changes whenever the content does."""
        return hashlib.sha256(json.dumps(self.content, sort_keys=True).encode()).hexdigest()[:16]

    def merged_with(self, other: Self) -> Self:
        """The checks of both. Where both set the same thing, `other` decides."""
        tables: dict[str, TableRules] = {}
        for rules in (*self.tables, *other.tables):
            tables[rules.name] = tables.get(rules.name, rules).merged_with(rules)
        stores = {(s.table, s.embedding): s for s in (*self.vector_stores, *other.vector_stores)}
        thresholds = other.thresholds.model_dump(exclude_unset=True)
        return self.model_copy(
            update={
                "thresholds": self.thresholds.model_copy(update=thresholds),
                "queries": tuple({q.name: q for q in (*self.queries, *other.queries)}.values()),
                "tables": tuple(tables.values()),
                "vector_stores": tuple(stores.values()),
                "golden_set": other.golden_set or self.golden_set,
                "ignore": self.ignore + other.ignore,
            }
        )

    def applied_to(self, check: Check) -> Check:
        """The check as it is reported: a finding that the user has accepted passes."""
        if check.status in FINDING_STATUSES and self._ignores(check):
            detail = f"Accepted as it is. {check.detail}"
            without_fix = replace(check, fix=None, steps=[], deleted_rows={}, trial_tables=[])
            return replace(without_fix, status="pass", detail=detail, is_accepted=True)
        return check

    def _ignores(self, check: Check) -> bool:
        return any(
            rule.check == check.name
            and (rule.subject == check.subject or fnmatchcase(check.subject, rule.subject))
            for rule in self.ignore
        )
