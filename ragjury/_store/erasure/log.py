"""The log of erasures. It says when, why and how many, and nothing of whose records they were."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import insert, select, update

from ragjury._records.llm import Quoted
from ragjury._records.stream import ErasureCause, LoggedErasure
from ragjury._store.database import Transaction
from ragjury._store.schema import erasures, now

_PATIENCE = timedelta(minutes=2)


@dataclass(frozen=True)
class Leftovers:
    """Where erased text may remain until the sweep that ends an erasure.

    Attributes:
        since: No trace of the records is older than this.
        quoted: What the records had become, and so may be quoted as.
    """

    since: datetime
    run_ids: frozenset[int] = frozenset()
    datasets: frozenset[str] = frozenset()
    quoted: frozenset[Quoted] = frozenset()

    def __or__(self, other: "Leftovers") -> "Leftovers":
        return Leftovers(
            min(self.since, other.since),
            self.run_ids | other.run_ids,
            self.datasets | other.datasets,
            self.quoted | other.quoted,
        )


class Unswept(NamedTuple):
    """An erasure that has leftovers, and how many records it had erased when they were read."""

    id: int
    erased: int
    leftovers: Leftovers


def begin(
    tx: Transaction, cause: ErasureCause, stream: str | None, author: str | None, found: int
) -> int:
    """Log an erasure that is about to begin, and return its id."""
    row = {"cause": cause, "stream": stream, "author": author, "found": found, "erased": 0}
    statement = insert(erasures).values(**row, touched_at=now())
    return int(tx.execute(statement.returning(erasures.c.id)).scalar_one())


def advance(tx: Transaction, erasure_id: int, erased: int, leftovers: Leftovers) -> None:
    """Record that more records are erased, and what they leave to sweep."""
    if earlier := tx.scalar(select(erasures.c.leftovers).filter_by(id=erasure_id)):
        leftovers |= _leftovers_from(earlier)
    stored = {
        "since": leftovers.since.isoformat(),
        "run_ids": sorted(leftovers.run_ids),
        "datasets": sorted(leftovers.datasets),
        "quoted": sorted(leftovers.quoted),
    }
    tx.execute(
        update(erasures)
        .filter_by(id=erasure_id)
        .values(erased=erasures.c.erased + erased, leftovers=stored, touched_at=now())
    )


def add_deleted_stream(tx: Transaction, name: str, author: str | None, records: int) -> None:
    """Log a stream's deletion, so that its cases and passages are swept away even after a kill."""
    advance(tx, begin(tx, "deletion", name, author, records), records, Leftovers(now()))


def _leftovers_from(stored: dict[str, str]) -> Leftovers:
    return Leftovers(
        datetime.fromisoformat(stored["since"]),
        frozenset(map(int, stored["run_ids"])),
        frozenset(stored["datasets"]),
        frozenset(map(Quoted, stored["quoted"])),
    )


def unswept(tx: Transaction) -> list[Unswept]:
    """The erasures that have leftovers."""
    query = select(*erasures.c["id", "erased", "leftovers"]).where(
        erasures.c.leftovers.is_not(None)
    )
    return [
        Unswept(row.id, row.erased, _leftovers_from(row.leftovers)) for row in tx.execute(query)
    ]


def has_abandoned(tx: Transaction) -> bool:
    """Whether an erasure has leftovers that nobody has worked on for some minutes."""
    is_abandoned = erasures.c.leftovers.is_not(None) & (erasures.c.touched_at < now() - _PATIENCE)
    return tx.scalar(select(erasures.c.id).where(is_abandoned).limit(1)) is not None


def touch(tx: Transaction, erasure: Unswept) -> None:
    """Record that somebody works on an erasure."""
    tx.execute(update(erasures).filter_by(id=erasure.id).values(touched_at=now()))


def mark_swept(tx: Transaction, erasure: Unswept) -> None:
    """Record that an erasure has no leftovers, unless it has erased more meanwhile."""
    unchanged = update(erasures).filter_by(id=erasure.id, erased=erasure.erased)
    tx.execute(unchanged.values(leftovers=None))


def recent(tx: Transaction, stream: str, limit: int) -> list[LoggedErasure]:
    """The newest erasures in one stream, with those in all streams."""
    query = (
        select(*erasures.c["created_at", "cause", "stream", "author", "found", "erased"])
        .add_columns(erasures.c.leftovers.is_(None))
        .where((erasures.c.stream == stream) | erasures.c.stream.is_(None))
        .order_by(erasures.c.id.desc())
    )
    return [LoggedErasure(*row) for row in tx.execute(query.limit(limit))]
