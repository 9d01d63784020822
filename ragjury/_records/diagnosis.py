"""What a diagnosis of a database found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from ragjury._formatting import pluralize
from ragjury._records.metric import digits_against

Status = Literal["fail", "warn", "unavailable", "pass"]
WORST_FIRST: tuple[Status, ...] = ("fail", "warn", "unavailable", "pass")
# The parts of a database's set-up that a check may be waiting for.
SetupPart = Literal["unique", "required", "queries", "golden_set", "distance", "filters", "ids"]
ChangeKind = Literal["new", "worse", "better", "resolved", "accepted", "unchecked"]
# A check with one of these is a finding.
FINDING_STATUSES: tuple[Status, ...] = ("fail", "warn")
DRILL_CHECKS = {
    "writes": ("insert_latency", "upsert_latency"),
    "backup": ("backup_restore",),
    "migration": ("migration",),
}
DRILLS = tuple(DRILL_CHECKS)


@dataclass(frozen=True)
class Check:
    """One finding.

    Attributes:
        subject: The table, index or query that it is about.
        value: In `unit`: "share" (0 to 1), "bytes", "ms", "s", or what is counted.
        detail: One sentence.
        fix: SQL that would mend it. RagJury only ever runs this on a copy.
        target: The threshold that it is held to, in words. `threshold` is the same.
        examples: Some of the rows or sessions behind it.
        plan: For a query, the steps of its plan: `depth, step, kind, condition, examined, kept`,
            `ms` with the steps below and `own_ms` without, and `is_costliest`.
        p50: For a latency, whose `value` is its p95.
        rows_a_second: For the inserts and upserts of a drill.
        limit: The threshold as a number in `unit`, for a share or a time.
        steps: The parts of a `fix` that a client must send one by one. Empty if it can go as one.
        deleted_rows: How many rows the `fix` deletes of each table; `None` if not counted.
        trial_tables: The tables that trying the `fix` on a copy needs. Empty if it cannot be tried.
        curve: For a vector index, a point for each value of its search setting: `setting, value,
            recall, low, high, p50, p95, queries, is_current, is_recommended, held_out`. The last
            has the recommended value's figures on other queries than those that chose it.
        trial_query: A query that the finding slows, for a trial to time.
        trial_outcome: How the latest trial of this very `fix` on a copy ended, such as "proven".
        setup: For a check that is unavailable, the part of the set-up that would let it run.
        is_accepted: Whether it passes only because the checks file accepts the finding.
    """

    name: str
    subject: str
    status: Status
    value: float | None
    detail: str
    fix: str | None = None
    unit: str = ""
    target: str = ""
    examples: list[dict[str, Any]] = field(default_factory=list)
    plan: list[dict[str, Any]] = field(default_factory=list)
    p50: float | None = None
    rows_a_second: float | None = None
    limit: float | None = None
    steps: list[str] = field(default_factory=list)
    deleted_rows: dict[str, int | None] = field(default_factory=dict)
    trial_tables: list[str] = field(default_factory=list)
    curve: list[dict[str, Any]] = field(default_factory=list)
    trial_query: str | None = None
    trial_outcome: str | None = None
    setup: SetupPart | None = None
    is_accepted: bool = False

    @property
    def threshold(self) -> str:
        """The limit that the value is held to, in words."""
        return self.target

    @property
    def title(self) -> str:
        """The check's name, as a heading."""
        return self.name.replace("_", " ").capitalize()


@dataclass(frozen=True)
class TableSize:
    """A table's rows and bytes.

    `recent` counts the rows of the last seven days, where a column tells when they came.
    """

    name: str
    rows: int | None
    is_estimate: bool
    bytes: int | None
    index_bytes: int | None
    indexes: int
    recent: int | None = None


@dataclass(frozen=True)
class Change:
    """How a finding differs from the diagnosis before.

    Attributes:
        kind: "new", "worse", "better" or "resolved"; "accepted" if the checks file now accepts
            it; or "unchecked" if it was not looked for, so that it may well still be there.
        status: `None` if the check no longer reports on this subject.
        previous_status: `None` if it did not report on this subject then.
    """

    kind: ChangeKind
    name: str
    subject: str
    status: Status | None
    value: float | None
    previous_status: Status | None
    previous_value: float | None
    unit: str


@dataclass(frozen=True)
class Diagnosis:
    """The checks on one database at one time, worst first.

    Attributes:
        database: Its address, without any password.
        server: Such as "PostgreSQL 17.2". It is empty for a SQLite file.
        previous_at: When the diagnosis was made that `changes` go back to; `None` for the first.
        setup_digest: It differs between diagnoses that were made with different set-ups.
    """

    database: str
    created_at: datetime
    checks: list[Check]
    tables: list[TableSize]
    drills: tuple[str, ...] = ()
    server: str = ""
    previous_at: datetime | None = None
    changes: list[Change] = field(default_factory=list)
    setup_digest: str = ""

    @property
    def status(self) -> Status:
        """The worst status of the checks that ran, or "unavailable" if no table could be read."""
        if self.having("fail"):
            return "fail"
        if self.having("warn"):
            return "warn"
        return "pass" if self._has_read_a_table else "unavailable"

    @property
    def is_healthy(self) -> bool:
        """Whether every check ran and passed, and there were tables to check."""
        return self.status == "pass" and not self.having("unavailable")

    @property
    def _has_read_a_table(self) -> bool:
        is_counted = any(check.name == "row_counts" for check in self.having("pass"))
        return is_counted and bool(self.tables)

    @property
    def has_undone_drill(self) -> bool:
        """Whether a drill was asked for and could not run."""
        firsts = {DRILL_CHECKS[drill][0] for drill in self.drills}
        return any(check.name in firsts for check in self.having("unavailable"))

    def having(self, status: Status) -> list[Check]:
        """The checks that have this status."""
        return [check for check in self.checks if check.status == status]

    def grouped(self, *statuses: Status) -> dict[tuple[Status, str], list[Check]]:
        """The checks that have these statuses, by status and name."""
        groups: dict[tuple[Status, str], list[Check]] = {}
        for check in (check for status in statuses for check in self.having(status)):
            groups.setdefault((check.status, check.name), []).append(check)
        return groups

    def summary(self) -> dict[str, Any]:
        """The fields of its `Reading`."""
        measured = {check.name: check for check in self.checks if check.status != "unavailable"}
        size = measured.get("database_size")
        backup = measured.get("backup_restore")
        return {
            "bytes": size and size.value,
            "latencies": {
                check.subject
                if check.name == "query_latency"
                else f"{check.title}: {check.subject}": check.value
                for check in self.checks
                if check.p50 is not None
            },
            "restored": backup and backup.status == "pass",
            "drills": self.drills,
        }

    @property
    def problems(self) -> str:
        """The numbers of failures and warnings in words, or nothing if there are none."""
        counts = {"failure": len(self.having("fail")), "warning": len(self.having("warn"))}
        return " and ".join(pluralize(number, noun) for noun, number in counts.items() if number)

    @property
    def verdict(self) -> str:
        """The status in one line, with the numbers of failures and warnings."""
        failures = len(self.having("fail"))
        unavailable = len(self.having("unavailable"))
        problems = self.problems
        if self.has_undone_drill:
            return (
                f"A drill could not run; also {problems}" if problems else "A drill could not run"
            )
        if problems:
            return f"{'Not healthy' if failures else 'Needs attention'}: {problems}"
        if self.status == "unavailable":
            return "Not checked: no table could be read"
        passed = len(self.having("pass"))
        if not self.is_healthy:
            return f"Partly checked: {passed:,} checks pass, and {unavailable:,} could not run"
        return f"Healthy: all {passed:,} checks pass, on {pluralize(len(self.tables), 'table')}"


def as_plain(diagnosis: Diagnosis) -> dict[str, Any]:
    """A diagnosis's fields, as values that JSON can hold."""
    return asdict(diagnosis) | {
        "created_at": diagnosis.created_at.isoformat(),
        "previous_at": diagnosis.previous_at and diagnosis.previous_at.isoformat(),
    }


def from_plain(content: dict[str, Any]) -> Diagnosis:
    """The diagnosis that `as_plain` gave these values for, in this or an earlier release."""
    checks = [Check(**check) for check in content["checks"]]
    majors = [check.value for check in checks if check.name == "version" and check.value]
    previous_at = content.get("previous_at")
    return Diagnosis(
        content["database"],
        datetime.fromisoformat(content["created_at"]),
        checks,
        [TableSize(**table) for table in content["tables"]],
        tuple(content["drills"]),
        content.get("server", f"PostgreSQL {majors[0]:g}" if majors else ""),
        datetime.fromisoformat(previous_at) if previous_at else None,
        [Change(**change) for change in content.get("changes", ())],
        content.get("setup_digest", ""),
    )


@dataclass(frozen=True)
class Reading:
    """A stored diagnosis, as one point of a history. `restored` is a backup drill's outcome."""

    id: int
    at: datetime
    bytes: float | None
    latencies: dict[str, float]
    restored: bool | None
    drills: Sequence[str]


def age(moment: datetime) -> str:
    """How long ago something was, such as "3 hours"."""
    minutes = (datetime.now(UTC) - moment).total_seconds() // 60
    for name, size in (("week", 7 * 24 * 60), ("day", 24 * 60), ("hour", 60)):
        if minutes >= 2 * size:
            return pluralize(int(minutes // size), name)
    return pluralize(int(minutes), "minute") if minutes >= 1 else "less than a minute"


def amount(value: float | None, unit: str, limit: float | None = None) -> str:
    """A value at the precision that a reader can use, which shows its side of any `limit`."""
    if value is None:
        return "–"

    def digits(rounded: str, scale: float = 1) -> str:
        return rounded if limit is None else digits_against(value * scale, limit * scale, rounded)

    if unit == "share":
        # Never round to all or nothing.
        if 0 < value < 0.001 and not (limit and limit < 0.001):
            return "< 0.1%"
        if 0.999 < value < 1 and not (limit and 0.999 < limit < 1):
            return "> 99.9%"
        return digits(f"{value * 100:.1f}", 100).removesuffix(".0") + "%"
    if unit == "bytes":
        power = min(sum(abs(value) >= 1024**n for n in range(1, 5)), 4)
        return f"{value / 1024**power:,.{int(power > 1)}f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"
    if unit == "s":
        for name, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
            if value >= 2 * size:
                return f"{digits(f'{value / size:,.0f}', 1 / size)} {name}s"
    if unit in ("ms", "s"):
        decimals = 2 if value < 1 else 1 if value < 100 else 0
        return f"{digits(f'{value:,.{decimals}f}')} {unit}"
    return pluralize(round(value), unit) if unit else f"{value:g}"
