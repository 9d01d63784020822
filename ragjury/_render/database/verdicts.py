"""What is said of a database as a whole: its verdict, any doubt about that, and what changed."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ragjury._features.db_health import OWN_STORE, Doubt, Standing
from ragjury._records.diagnosis import (
    WORST_FIRST,
    Change,
    ChangeKind,
    Check,
    Diagnosis,
    Status,
    age,
    amount,
)

CHANGE_WORDS: dict[ChangeKind, str] = {
    "new": "new",
    "worse": "worse",
    "better": "better",
    "resolved": "resolved",
    "accepted": "accepted",
    "unchecked": "no longer checked",
}
CHANGE_TONES: dict[ChangeKind, str] = {
    "new": "bad",
    "worse": "bad",
    "better": "good",
    "resolved": "good",
    "accepted": "plain",
    "unchecked": "plain",
}
# The checks of each area, by how their names begin. Any other check is of the last area.
_AREAS = {
    "Data": (
        "duplicate_rate",
        "required",
        "future",
        "forbidden",
        "violated",
        "tables_without",
        "integrity",
    ),
    "Queries and indexes": (
        "query_",
        "slow_",
        "missing_ind",
        "unindexed_for",
        "unused_",
        "invalid_",
        "duplicate_ind",
    ),
    "Vector store": (
        "vector_",
        "missing_emb",
        "zero_",
        "mixed_",
        "empty_",
        "duplicate_chunks",
        "filtered_",
        "metadata_",
        "golden_",
    ),
    "Storage": (
        "database_size",
        "row_counts",
        "dead_",
        "bloat",
        "free_",
        "sequences",
        "narrow_",
        "wraparound",
    ),
    "Server": ("",),
}


@dataclass(frozen=True)
class Tile:
    """One check in the picture, with the worst status of its results and how many have that."""

    name: str
    title: str
    status: Status
    results: int


def areas(diagnosis: Diagnosis) -> dict[str, list[Tile]]:
    """The checks by the area that they look at, worst first."""
    tiles: dict[str, Tile] = {}
    for (status, name), checks in diagnosis.grouped(*WORST_FIRST).items():
        tiles.setdefault(name, Tile(name, checks[0].title, status, len(checks)))
    by_area: dict[str, list[Tile]] = {area: [] for area in _AREAS}
    for name, tile in tiles.items():
        by_area[_area(name)].append(tile)
    return {area: of_area for area, of_area in by_area.items() if of_area}


def _area(name: str) -> str:
    return next(area for area, starts in _AREAS.items() if name.startswith(starts))


def finding_groups(diagnosis: Diagnosis) -> list[list[Check]]:
    """The findings of each check: failures before warnings, and each in the picture's order."""
    return sorted(
        diagnosis.grouped("fail", "warn").values(),
        key=lambda checks: (checks[0].status != "fail", list(_AREAS).index(_area(checks[0].name))),
    )


def title(name: str) -> str:
    """What a page calls the database of this name."""
    return "RagJury's own store" if name == OWN_STORE else name


def headline(name: str, last: Diagnosis | None, standing: Standing) -> str:
    """The verdict, or else the reason why the last diagnosis is none."""
    match standing.doubt:
        case Doubt.UNREACHABLE | Doubt.SILENT:
            return f"{title(name)} cannot be reached"
        case Doubt.SETTINGS | Doubt.FAILED:
            return f"{title(name)} cannot be checked"
        case Doubt.NO_URL:
            return "Known only from an earlier result"
        case Doubt.SETUP_CHANGED:
            return "Not checked since the set-up changed"
        case Doubt.OLD if last:
            return f"Not checked for {age(last.created_at)}"
    return last.verdict if last else f"{title(name)} has not been checked"


def lead(name: str, last: Diagnosis | None, standing: Standing, may_check: bool) -> str:
    """The line under the headline: which server it is, and how old its last result."""
    advice = ""
    if standing.is_usable and (standing.doubt or not last):
        advice = "Choose “Check now” to check it." if may_check else "An admin can check it."
    if last is None:
        return advice or "There is no earlier result."
    if standing.doubt is Doubt.RECORDED:
        return f"{last.server} · {name} · recorded on {last.created_at:%Y-%m-%d}, not live."
    place = title(name)
    if last.server and name != last.database:
        place += f" at {last.database}"
    where = " · ".join(filter(None, [last.server, place]))
    if standing.doubt:
        found = f"It found {last.problems or 'no fault'}"
        found += "." if last.problems or last.is_healthy else ", but not everything was checked."
        return f"{where}. {result_age(last.created_at)} {found} {advice}".strip()
    return f"{where} · checked {age(last.created_at)} ago ({moment(last.created_at)})."


def explanation(standing: Standing) -> tuple[str, Literal["bad", "warn", "plain"]] | None:
    """What there is to add to the headline of a doubt, and how grave that is."""
    match standing.doubt:
        case Doubt.UNREACHABLE | Doubt.SETTINGS | Doubt.FAILED:
            return standing.cause, "bad"
        case Doubt.SILENT:
            return "The server has not answered yet. This page keeps waiting for it.", "warn"
        case Doubt.NO_URL:
            return (
                "It was diagnosed by its URL, which is not kept, so this page cannot tell whether "
                "it is still there. Name it in ragjury.toml to check it from here."
            ), "warn"
        case Doubt.RECORDED:
            sentences = (
                "This is a recorded diagnosis of the demo's database.",
                standing.cause,
                "With a live server, you can also set up checks and try each fix on a copy.",
            )
            return " ".join(filter(None, sentences)), "plain"
    return None


def change_of(diagnosis: Diagnosis, check: Check) -> Change | None:
    """How a finding has changed, if it has."""
    same = (c for c in diagnosis.changes if (c.name, c.subject) == (check.name, check.subject))
    return next((change for change in same if change.status == check.status), None)


def moment(at: datetime) -> str:
    """A time in UTC, to the minute."""
    return f"{at:%Y-%m-%d %H:%M} UTC"


def result_age(at: datetime) -> str:
    """Say how old the last diagnosis is."""
    return f"The last result is {age(at)} old ({moment(at)})."


def changes_sentence(diagnosis: Diagnosis, since: str) -> str:
    """Count the changes of each kind since the diagnosis before, which `since` dates."""
    counts = Counter(change.kind for change in diagnosis.changes)
    listed = ", ".join(f"{number:,} {CHANGE_WORDS[kind]}" for kind, number in counts.items())
    return f"Since the diagnosis of {since}: {listed or 'no finding has changed'}."


def change_values(change: Change) -> str:
    """A finding's value before and now, as far as there are any: "2.9% → 0%"."""
    values = [value for value in (change.previous_value, change.value) if value is not None]
    words = " → ".join(amount(value, change.unit) for value in values)
    return f"was {words}" if words and change.value is None else words
