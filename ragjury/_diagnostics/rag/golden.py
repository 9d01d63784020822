"""Whether the stores hold the chunks that a golden set calls relevant."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ragjury._diagnostics.rag.stores import MAX_EXAMPLES, Library, Store
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.diagnosis import Check

_NAME = "golden_ids"
_MAX_PLACES_NAMED = 3
_ID_LIKE = re.compile(r"(?i:(^|_)(uu)?id$)|[a-z]I[dD]$")


@dataclass(frozen=True)
class GoldenIds:
    """A golden set's relevant ids.

    Attributes:
        cases: By id, the cases that call it relevant.
        problem: Why the golden set could not be read, if so.
    """

    name: str
    cases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    problem: str = ""


class IdPlace(NamedTuple):
    """A column or a key of the metadata, and the golden ids in it.

    `usable` are those of `found` that a chunk with text and a sound embedding has.
    """

    words: str
    sql: str
    found: set[str]
    usable: set[str]
    is_serial: bool


def id_places(store: Store, golden: GoldenIds) -> list[IdPlace]:
    """The places of a store that hold any of the golden ids, the likeliest first."""
    columns = [
        column
        for column in store.table.columns
        if column != store.text
        and (column.category == "S" or column.type in ("uuid", "int2", "int4", "int8"))
        and not (store.library is Library.LLAMAINDEX and column.name == "id")
    ]
    only_key = ""
    if store.described.id:
        column, key = store.column_or_key(store.described.id)
        columns = [column] if column else []
        only_key = f" WHERE key = {store.literal(key)}"
    candidates = [f"SELECT {n}, NULL::text, t.{c.sql}::text" for n, c in enumerate(columns)]
    if metadata := store.metadata:
        value = f"t.{metadata.sql}"
        pairs = f"CASE {metadata.type}_typeof({value}) WHEN 'object' THEN {value} END"
        candidates.append(
            f"SELECT -1, key, value FROM {metadata.type}_each_text({pairs}){only_key}"
        )
    if not candidates:
        return []
    rows = store.read(
        f"""SELECT c.place, c.key, c.value,
                   bool_or({store.has_text} AND {store.is_searchable}) AS is_usable
              FROM {store.table.source()},
                   LATERAL ({" UNION ALL ".join(candidates)}) AS c (place, key, value)
             WHERE c.value IN (SELECT unnest({store.literal(list(golden.cases))}))
             GROUP BY 1, 2, 3 ORDER BY 1, 2"""
    )
    places: dict[tuple[int, str | None], IdPlace] = {}
    for row in rows:
        column = columns[row.place] if row.key is None else None
        # Page numbers and years would match ids that are numbers.
        is_id = _ID_LIKE.search(column.name if column else row.key) or [column] == store.table.key
        if row.value.isdigit() and not (is_id or store.described.id):
            continue
        if (row.place, row.key) not in places:
            if column:
                words = f"the column {column.sql}"
                sql = f"t.{column.sql}" if column.category == "S" else f"t.{column.sql}::text"
            else:
                assert metadata
                words = f"the metadata's {short_repr(row.key)}"
                sql = f"t.{metadata.sql} ->> {store.literal(row.key)}"
            is_serial = [column] == store.table.key and store.table.key[0].category == "N"
            places[row.place, row.key] = IdPlace(words, sql, set(), set(), is_serial)
        place = places[row.place, row.key]
        place.found.add(row.value)
        if row.is_usable:
            place.usable.add(row.value)
    # A serial key holds every small number, so its matches count for less.
    return sorted(places.values(), key=lambda p: -len(p.found) / (2 if p.is_serial else 1))


def golden_ids(stores: Sequence[Store], golden: GoldenIds | None) -> list[Check]:
    """Find the relevant ids that no search of any store can return."""
    if golden is None:
        detail = "No golden set is named, so its relevant ids were not looked up in the store."
        return [Check(_NAME, "golden set", "unavailable", None, detail, setup="golden_set")]
    if not golden.cases:
        detail = golden.problem or "The golden set has no relevant_ids."
        return [Check(_NAME, golden.name, "unavailable", None, detail, setup="golden_set")]
    if not stores:
        detail = "The database has no vector column, so there is no store to look the ids up in."
        return [Check(_NAME, golden.name, "unavailable", None, detail)]
    places, obstacles = _best_places([s for s in stores if s.described.id] or stores, golden)
    found = {each for place in places.values() for each in place.found}
    usable = {each for place in places.values() for each in place.usable}
    lost = [each for each in golden.cases if each not in usable]
    if lost and obstacles:
        raise obstacles[0]
    total = pluralize(len(golden.cases), "relevant id")
    where = _in_words(places)
    if not lost:
        detail = f"A search can find each of its {total}: {where}."
        return [Check(_NAME, golden.name, "pass", 0, detail, unit="id", target="none missing")]
    cases = {case for each in lost for case in golden.cases[each]}
    absent = len(golden.cases) - len(found)
    reasons = [f"{absent:,} {'is' if absent == 1 else 'are'} not in the store"] if absent else []
    if unusable := len(lost) - absent:
        reasons.append(f"{unusable:,} {'has' if unusable == 1 else 'have'} no text or no embedding")
    advice = f"Found: {where}. Ingest the lost chunks, or correct the golden set."
    if not found:
        advice = "No column and no key of the metadata holds any of them, so the ids may differ."
    return [
        Check(
            _NAME,
            golden.name,
            "fail",
            len(lost),
            f"Of its {total}, {' and '.join(reasons)}, so {pluralize(len(cases), 'case')} cannot "
            f"reach full recall. {advice}",
            unit="id",
            target="none missing",
            examples=[
                {"id": each, "stored": each in found, "cases": format_list(golden.cases[each], 3)}
                for each in lost[:MAX_EXAMPLES]
            ],
        )
    ]


def _in_words(places: Mapping[str, IdPlace]) -> str:
    fullest = sorted(places.items(), key=lambda pair: -len(pair[1].found))[:_MAX_PLACES_NAMED]
    parts = [f"{len(place.found):,} in {place.words} of {table}" for table, place in fullest]
    if more := len(places) - len(fullest):
        parts.append(f"some in {pluralize(more, 'other store')}")
    return "; ".join(parts)


def _best_places(
    stores: Sequence[Store], golden: GoldenIds
) -> tuple[dict[str, IdPlace], list[Unavailable]]:
    """Each store's likeliest place for the ids, and why any store could not be read."""
    places = {}
    obstacles = []
    for store in stores:
        session = store.catalog.session
        try:
            if store.table.pages and (found := id_places(store, golden)):
                is_alone = sum(other.table is store.table for other in stores) == 1
                places[store.table.sql if is_alone else store.subject] = found[0]
        except session.errors as error:
            obstacles.append(session.explain(error))
    # Where some table holds the ids as such, another's serial key matches them by chance.
    return {name: p for name, p in places.items() if not p.is_serial} or places, obstacles
