"""The checks file: what the user expects of a database."""

import re
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ragjury._records.diagnosis import Check
from ragjury._records.rubric import Name, Words

Amount = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]
Sql = Annotated[Words, Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Targets(_Strict):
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
    # Data checks read a sample of a table that has more rows than this.
    sample_rows: Annotated[int, Field(ge=100)] = 1_000_000
    timeout_s: Annotated[float, Field(ge=0.01, le=86_400)] = 30


class Query(_Strict):
    name: Name
    sql: Sql
    p95_ms: Amount | None = None
    rows_examined: Amount | None = None

    @property
    def statement(self) -> str:
        return re.sub(r";(\s|;|--[^\n']*)*\Z", "", self.sql)


class TableRules(_Strict):
    name: Name
    required: tuple[Name, ...] = ()
    not_future: tuple[Name, ...] = ()
    # Each a column, or a list of columns that are one key together.
    unique: tuple[Name | Annotated[tuple[Name, ...], Field(min_length=1)], ...] = ()
    # Conditions that no row may meet, by name.
    forbid: dict[Name, Sql] = Field(default_factory=dict)


class Ignored(_Strict):
    check: Name
    subject: Words = "*"


class ChecksFile(_Strict):
    targets: Targets = Targets()
    queries: tuple[Query, ...] = ()
    tables: tuple[TableRules, ...] = ()
    ignore: tuple[Ignored, ...] = ()

    @model_validator(mode="after")
    def _has_distinct_queries(self) -> Self:
        if len({query.name for query in self.queries}) < len(self.queries):
            raise ValueError("each query needs a name of its own")
        return self

    def applied_to(self, check: Check) -> Check:
        """A finding that the user has accepted passes, and stays in sight."""
        if check.status in ("warn", "fail") and self._ignores(check):
            return replace(
                check, status="pass", detail=f"Accepted as it is. {check.detail}", fix=None
            )
        return check

    def _ignores(self, check: Check) -> bool:
        return any(
            rule.check == check.name
            and (rule.subject == check.subject or fnmatchcase(check.subject, rule.subject))
            for rule in self.ignore
        )
