"""What trying a fix on a copy would take, and what it showed."""

import hashlib
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self

from ragjury._records.diagnosis import Check, TableSize


class Outcome(StrEnum):
    """How a trial ended. The values are stored."""

    # The copy had the fault, the fix mended it, and no other check got worse.
    PROVEN = "proven"
    # The server refused the fix.
    FAILED = "failed"
    NOT_MENDED = "not_mended"
    SIDE_EFFECTS = "side_effects"
    # The fix ran, but the copy did not have the fault.
    NOT_REPRODUCED = "not_reproduced"
    # The fix changed rows, and the copy ran without the triggers on them.
    WITHOUT_TRIGGERS = "without_triggers"


@dataclass(frozen=True)
class CopySize:
    """What a trial copies, besides the schema: these tables, to a scratch database on `server`.

    `may_lack_pgvector` says that they need pgvector, which the role may be unable to create there.
    """

    server: str
    tables: list[TableSize]
    may_lack_pgvector: bool = False

    @property
    def rows(self) -> int:
        return sum(table.rows or 0 for table in self.tables)

    @property
    def bytes(self) -> int:
        """The tables' size with their indexes."""
        return sum((table.bytes or 0) + (table.index_bytes or 0) for table in self.tables)


@dataclass(frozen=True)
class Timing:
    """A query's time in milliseconds, the rows that it examined, and its plan as in `Check`."""

    p50: float
    p95: float
    examined: int
    plan: list[dict[str, Any]]


@dataclass(frozen=True)
class TimedQuery:
    """A query on the copy, before and after the fix. `None` means that it could not run."""

    name: str
    before: Timing | None
    after: Timing | None


@dataclass(frozen=True)
class Trial:
    """A fix that was tried on a copy.

    Attributes:
        check: The name of the check whose finding it is for, and `subject` that finding's.
        before: That check on the copy, if it was made there; `after`, once the fix had run.
        error: Why the server refused the fix.
        seconds: How long the fix ran.
        side_effects: The other checks that the fix made worse.
        row_counts: The rows before and after, of each table in which their number changed.
    """

    check: str
    subject: str
    fix: str
    outcome: Outcome
    copied: CopySize
    before: Check | None
    after: Check | None = None
    error: str | None = None
    seconds: float | None = None
    queries: list[TimedQuery] = field(default_factory=list)
    side_effects: list[Check] = field(default_factory=list)
    row_counts: dict[str, list[int]] = field(default_factory=dict)

    @property
    def is_proven(self) -> bool:
        return self.outcome is Outcome.PROVEN

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"outcome": self.outcome.value}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        copied = stored["copied"]
        typed: dict[str, Any] = {
            "outcome": Outcome(stored["outcome"]),
            "copied": CopySize(copied["server"], [TableSize(**t) for t in copied["tables"]]),
            "before": stored["before"] and Check(**stored["before"]),
            "after": stored["after"] and Check(**stored["after"]),
            "queries": [
                TimedQuery(
                    query["name"],
                    query["before"] and Timing(**query["before"]),
                    query["after"] and Timing(**query["after"]),
                )
                for query in stored["queries"]
            ],
            "side_effects": [Check(**check) for check in stored["side_effects"]],
        }
        return cls(**(stored | typed))


def statements_of(fix: str) -> str:
    """A fix without its lines of comment, whose counts change from one diagnosis to the next."""
    return "\n".join(line for line in fix.splitlines() if not line.startswith("--"))


def fix_key(check: Check) -> str:
    """A digest of a finding and its SQL. A trial speaks only for a fix that has the same one."""
    text = "\0".join([check.name, check.subject, statements_of(check.fix or "")])
    return hashlib.sha256(text.encode()).hexdigest()
