"""Whether the stores hold the chunks that a golden set calls relevant."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ragjury._diagnostics.catalog import Column
from ragjury._diagnostics.rag.stores import MAX_EXAMPLES, SCOPE_NAME, Library, Store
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
    column: Column | None
    found: set[str]
    usable: set[str]
    is_serial: bool


def id_places(store: Store, golden: GoldenIds) -> list[IdPlace]:
    """The place of a store that holds the most golden ids, and any other that may be meant.

    Small numbers are both the ids of chunks and those of documents, so there can be several.
    """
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
        # Page numbers, years and tenants would match ids that are numbers.
        name = column.name if column else row.key
        is_id = _ID_LIKE.search(name) and not SCOPE_NAME.search(name)
        if row.value.isdigit() and not (is_id or [column] == store.table.key or store.described.id):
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
            places[row.place, row.key] = IdPlace(words, sql, column, set(), set(), is_serial)
        place = places[row.place, row.key]
        place.found.add(row.value)
        if row.is_usable:
            place.usable.add(row.value)
    ranked = sorted(places.values(), key=lambda place: -len(place.found))
    return ranked[:1] + [
        place
        for place in ranked[1:]
        if 2 * len(place.found) > len(ranked[0].found) and all(map(str.isdecimal, place.found))
    ]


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
    found = {each for rivals in places.values() for place in rivals for each in place.found}
    usable = {each for rivals in places.values() for place in rivals for each in place.usable}
    lost = [each for each in golden.cases if each not in usable]
    if lost and obstacles:
        raise obstacles[0]
    total = pluralize(len(golden.cases), "relevant id")
    where = _in_words(places)
    doubt = _doubt(golden, places)
    if not lost:
        detail = f"A search can find each of its {total}: {where}."
        passed = Check(_NAME, golden.name, "pass", 0, detail, unit="id", target="none missing")
        return [doubt or passed]
    cases = {case for each in lost for case in golden.cases[each]}
    absent = len(golden.cases) - len(found)
    reasons = [f"{absent:,} {'is' if absent == 1 else 'are'} not in the store"] if absent else []
    if unusable := len(lost) - absent:
        reasons.append(f"{unusable:,} {'has' if unusable == 1 else 'have'} no text or no embedding")
    advice = f"Found: {where}. Ingest the lost chunks, or correct the golden set."
    if doubt:
        advice += f" {doubt.detail}"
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


def _doubt(golden: GoldenIds, places: Mapping[str, Sequence[IdPlace]]) -> Check | None:
    """The check on ids that are lost or not, depending on which place of a store is meant."""
    holders = Counter(
        each for rivals in places.values() for each in set().union(*(p.usable for p in rivals))
    )
    for table, rivals in places.items():
        only_here = {each for place in rivals for each in place.usable if holders[each] == 1}
        for place in rivals:
            if not (lacking := sorted(only_here - place.usable)):
                continue
            detail = (
                f"The ids are numbers, which {' and '.join(p.words for p in rivals)} of {table} "
                f"hold. If they mean {place.words}, no search finds {format_list(lacking)}. Name "
                "the column or key of the ids in the set-up."
            )
            # Ids past a column's end only suggest that another is meant. A gap suggests a loss.
            highest = max((int(each) for each in place.found if each.isdecimal()), default=0)
            if any(each.isdecimal() and int(each) <= highest for each in lacking):
                return Check(_NAME, golden.name, "warn", len(lacking), detail, unit="id")
            return Check(_NAME, golden.name, "unavailable", None, detail, setup="ids")
    return None


def _in_words(places: Mapping[str, Sequence[IdPlace]]) -> str:
    fullest = sorted(places.items(), key=lambda pair: -len(pair[1][0].found))[:_MAX_PLACES_NAMED]
    parts = [
        " or ".join(f"{len(place.found):,} in {place.words}" for place in rivals) + f" of {table}"
        for table, rivals in fullest
    ]
    if more := len(places) - len(fullest):
        parts.append(f"some in {pluralize(more, 'other store')}")
    return "; ".join(parts)


def _best_places(
    stores: Sequence[Store], golden: GoldenIds
) -> tuple[dict[str, list[IdPlace]], list[Unavailable]]:
    """Each store's likely places for the ids, and why any store could not be read."""
    places = {}
    obstacles = []
    columns = Counter(store.table.oid for store in stores)
    for store in stores:
        session = store.catalog.session
        try:
            if store.table.pages and (found := id_places(store, golden)):
                places[store.table.sql if columns[store.table.oid] == 1 else store.subject] = found
        except session.errors as error:
            obstacles.append(session.explain(error))
    # Where some table holds the ids as such, another's serial key matches them by chance.
    meant = {name: found for name, found in places.items() if not all(p.is_serial for p in found)}
    return meant or places, obstacles
