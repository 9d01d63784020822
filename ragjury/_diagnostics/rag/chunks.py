"""Chunks that waste a place among a search's results: empty ones, and copies."""

import math
import re
from collections.abc import Sequence
from typing import Any

from ragjury._diagnostics.catalog import Column
from ragjury._diagnostics.fixes.copies import remove_copies
from ragjury._diagnostics.fixes.deleting import delete_rows
from ragjury._diagnostics.fixes.script import with_fix
from ragjury._diagnostics.rag.census import counted
from ragjury._diagnostics.rag.golden import GoldenIds, id_places
from ragjury._diagnostics.rag.pgvector import TYPES
from ragjury._diagnostics.rag.stores import MAX_EXAMPLES, SCOPE_NAME, Library, Store
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check

_UUID = "'^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$'"
# The names of a row's own id. Such a key of the metadata is drawn at ingestion if it holds a UUID.
_ROW_IDS = ("id", "uuid", "chunk_id", "node_id", "langchain_id", "custom_id")
# LlamaIndex copies its document's id into these, and draws that too unless the user gives one.
_DOCUMENT_IDS = ("doc_id", "document_id", "ref_doc_id")
# The names of the time at which a chunk was stored, and how such a time begins in the metadata.
_STAMP_NAME = re.compile(
    "^(last_?)?(creat|updat|insert|ingest|index|add|embedd|modifi|access|load|fetch|crawl|sync)"
    "(e|ed|ion)?_?(at|on|date|time)?$|^timestamp$",
    re.IGNORECASE,
)
_STAMP = "'^([0-9]{4}-[0-9]{2}-|[0-9]{10})'"


def _without_text(name: str, store: Store) -> list[Check]:
    detail = "The column that holds the chunks' text is not known. A checks file can name it."
    return [Check(name, store.table.sql, "unavailable", None, detail)]


def empty_chunks(store: Store) -> list[Check]:
    """Find chunks whose text is NULL or blank."""
    name = "empty_chunks"
    if store.text is None:
        return _without_text(name, store)
    is_empty = f"NOT {store.has_text}"
    if store.library is Library.LLAMAINDEX:
        is_empty += " AND t.metadata_ ->> '_node_type' IS DISTINCT FROM 'ImageNode'"
    groups = store.read(
        f"SELECT {store.collection_sql} AS collection, count(*) AS rows, "
        f"count(*) FILTER (WHERE {is_empty}) AS empty "
        f"FROM {store.table.source(store.share)} GROUP BY 1"
    )
    # A collection with no text at all keeps that elsewhere, or holds images.
    textless = [store.literal(group.collection) for group in groups if group.empty == group.rows]
    groups = [group for group in groups if group.empty < group.rows]
    if not groups:
        raise Unavailable(f"No row has any text in {store.text.sql}.")
    if textless:
        is_empty += f" AND {store.collection_sql} NOT IN ({', '.join(textless)})"
    rows = sum(group.rows for group in groups)
    empty = sum(group.empty for group in groups)
    verb = "is" if empty == 0 or empty == store.share == 1 else "are"
    detail = f"{counted(empty, rows, store.share)} {verb} NULL or blank in {store.text.sql}."
    if textless:
        detail += f" That leaves out {pluralize(len(textless), 'collection')} with no text at all."
    if not empty:
        return [Check(name, store.table.sql, "pass", 0, detail, unit="row", target="none")]
    check = Check(
        name,
        store.table.sql,
        "warn",
        round(empty / store.share),
        f"{detail} A search that returns one gives the model nothing to read.",
        unit="row",
        target="none",
        examples=store.examples(is_empty, store.share),
    )
    advice = (
        f"Keep them if their embeddings are of something other than {store.text.sql}. If their "
        "documents have text that was not read, as scans do, ingest those again."
    )
    return [with_fix(check, delete_rows(store.catalog, store.table, is_empty, advice))]


def duplicate_chunks(store: Store, golden: GoldenIds | None) -> list[Check]:
    """Find copies of a chunk, and chunks that only share their text."""
    name = "duplicate_chunks"
    if store.text is None:
        return _without_text(name, store)
    if not store.census.lengths:
        raise Unavailable("No row has an embedding to check.")
    if findings := _copies(store, golden) + _shared_texts(store):
        return findings
    detail = f"{_repeating(store, 0)} a chunk that the same search can find."
    return [Check(name, store.table.sql, "pass", 0, detail, unit="row", target="none")]


def _one_in(store: Store) -> int:
    """Of how many texts one is read. A sample of rows would part the copies."""
    return math.ceil(store.table.rows / store.catalog.thresholds.sample_rows) or 1


def _repeating(store: Store, surplus: int) -> str:
    """The start of a sentence on the rows that repeat something."""
    how_many = f"{surplus:,}" if surplus else "None"
    if (one_in := _one_in(store)) > 1:
        how_many = f"Going by one text in {one_in:,}, {f'about {surplus:,}' if surplus else 'none'}"
    rows = pluralize(round(store.census.rows / store.census.share), "row")
    return f"{how_many} of its {rows} {'repeat' if surplus > 1 else 'repeats'}"


def _repeats(store: Store, subject: str, groups: Sequence[Any], what: str) -> Check:
    surplus = groups[0].surplus * _one_in(store)
    return Check(
        "duplicate_chunks",
        subject,
        "warn",
        surplus,
        f"{_repeating(store, surplus)} {what}",
        unit="row",
        target="none",
        examples=[
            {"/".join(store.naming): ", ".join(group.names), "rows": group.copies}
            for group in groups[:MAX_EXAMPLES]
        ],
    )


def _copies(store: Store, golden: GoldenIds | None) -> list[Check]:
    """The finding on rows that are alike in everything but what each ingestion draws anew."""
    key = _sameness(store)
    # The other rows have findings of their own, and must not be kept in place of a sound one.
    where = f"{store.has_text} AND {store.is_searchable}"
    groups = _groups(store, key, where)
    if named_id := _named_id(store, golden) if groups else "":
        groups = _groups(store, key, where, named_id=named_id)
    # The golden set would miss any of its ids that went, so each copy that it names stays.
    if spared := [each for group in groups for each in (group.named or [])[1:]]:
        where += f" AND coalesce({named_id}, '') NOT IN ({', '.join(map(store.literal, spared))})"
        groups = _groups(store, key, where, named_id=named_id)
    if not groups:
        return []
    harm = "Copies take the places of other chunks among a search's results."
    check = _repeats(store, store.table.sql, groups, f"another's text and metadata. {harm}")
    advice = "This keeps one of each set of copies"
    prefer = ""
    if any(group.named for group in groups) or (named_id and _one_in(store) > 1):
        advice += ", and every copy that the golden set names"
        prefer = f"{named_id} IS NOT NULL"
    ignored = [column.sql for column in store.table.columns if _is_incidental(store, column)]
    advice += f". Copies may differ in {', '.join(ignored)}"
    if store.metadata:
        advice += f", and in the ids and times that ingestion puts in {store.metadata.sql}"
    advice += ". Give chunks ids of your own, so that ingesting them again replaces them."
    if store.library is Library.LLAMAINDEX:
        advice += (
            " A document's chunks may then be under the ref_doc_id of either ingestion, and name "
            "neighbours that are gone."
        )
    fix = remove_copies(store.catalog, store.table, key, where, advice, prefer=prefer)
    return [with_fix(check, fix)]


def _shared_texts(store: Store) -> list[Check]:
    """The finding on rows that are no copies, but that one search finds with the same text."""
    assert store.text
    where = f"{store.has_text} AND {store.is_searchable}"
    kinds = f"count(DISTINCT ROW({', '.join(_sameness(store))}))"
    if not (groups := _groups(store, [f"t.{store.text.sql}", *_scope(store)], where, count=kinds)):
        return []
    what = (
        "another's text, but differ from it in some column or in the metadata. They take the "
        "places of other chunks among a search's results. No SQL is given, since the difference "
        "may matter. If searches keep such rows apart, name that filter in the set-up."
    )
    return [_repeats(store, f"{store.table.sql}.{store.text.sql}", groups, what)]


def _scope(store: Store) -> list[str]:
    """The SQL for what keeps rows out of each other's searches: collection, tenant and filters."""
    filtered = [store.filtered_by(name) for name in store.described.filters]
    scope = [
        f"t.{column.sql}::text"
        for column in store.table.columns
        if column in (store.collection, *filtered) or SCOPE_NAME.search(column.name)
    ]
    if store.metadata:
        metadata = f"t.{store.metadata.sql}::jsonb"
        for key in (each for each in filtered if isinstance(each, str)):
            scope.append(f"{metadata} #> {store.literal(store.path_of(key))}")
        scope.append(
            f"CASE jsonb_typeof({metadata}) WHEN 'object' THEN "
            f"(SELECT jsonb_object_agg(e.key, e.value) FROM jsonb_each({metadata}) AS e "
            f"WHERE e.key ~* '{SCOPE_NAME.pattern}') END"
        )
    return scope


def _named_id(store: Store, golden: GoldenIds | None) -> str:
    """SQL for a row's id if the golden set names it, and else NULL. Empty if it names no row."""
    for place in id_places(store, golden) if golden and golden.cases else ():
        # In any other column, every copy has the same id.
        if place.column is None or _is_incidental(store, place.column):
            ids = ", ".join(map(store.literal, sorted(place.found)))
            return f"CASE WHEN {place.sql} IN ({ids}) THEN {place.sql} END"
    return ""


def _groups(
    store: Store, key: Sequence[str], where: str, *, named_id: str = "", count: str = "count(*)"
) -> list[Any]:
    """The largest sets of rows that share a key, and all that the golden set names.

    Each has the surplus of all the sets together.
    """
    assert store.text
    hashed = f"hashtext(t.{store.text.sql})"
    sample = f"WHERE {hashed} % {_one_in(store)} = 0" if _one_in(store) > 1 else ""
    name = f"left(concat_ws('/', {', '.join(store.naming.values())}), 80)"
    named = "NULL::text[]"
    if named_id:
        named = f"array_agg(DISTINCT {named_id}) FILTER (WHERE {named_id} IS NOT NULL)"
    source = store.table.source()
    return store.read(
        f"""SELECT * FROM (
            SELECT (array_agg({name}))[1:5] AS names, count(*) AS copies, {named} AS named,
                   (sum({count} - 1) OVER ())::bigint AS surplus,
                   row_number() OVER (ORDER BY count(*) DESC, min({name})) AS place
              FROM {source}
             WHERE {hashed} IN (SELECT {hashed} FROM {source} {sample}
                                 GROUP BY 1 HAVING count(*) > 1)
               AND {where}
             GROUP BY {", ".join(key)} HAVING {count} > 1) AS groups
             WHERE place <= {MAX_EXAMPLES} OR named IS NOT NULL ORDER BY place"""
    )


def _sameness(store: Store) -> list[str]:
    """The SQL for all that two rows must share to be copies."""
    key = []
    for column in store.table.columns:
        if column == store.metadata:
            key.append(_lasting_metadata(store, column))
        elif not _is_incidental(store, column):
            has_equality = column.category in "SNBD" or column.type in ("uuid", "jsonb")
            key.append(f"t.{column.sql}" if has_equality else f"t.{column.sql}::text")
    return key


def _is_incidental(store: Store, column: Column) -> bool:
    """Whether a column differs between two ingestions of one chunk, or follows from the others."""
    filtered = map(store.filtered_by, store.described.filters)
    if column in (store.text, store.metadata, store.collection, *filtered):
        return False
    if column.type in (*TYPES, "tsvector") or column.is_generated:
        return True
    if column.category == "D" and (column.has_default or _STAMP_NAME.search(column.name)):
        return True
    table = store.table
    if any(
        key.table_oid == table.oid and key.kind == "f" and column.number in key.keys
        for key in store.catalog.constraints
    ):
        return False
    if store.library and column.name in _ROW_IDS:
        return True
    is_drawn = column.has_default or column.type == "uuid"
    is_own_id = column.name.lower() in _ROW_IDS
    if [column] == table.key:
        return is_drawn or is_own_id
    if any(index.is_unique and index.keys == [column.number] for index in table.indexes):
        return is_own_id
    # Beside the partition key, which a partitioned table's key must hold.
    return is_own_id and is_drawn and (column in table.key or not table.key)


def _lasting_metadata(store: Store, column: Column) -> str:
    """SQL for the metadata without the ids and the times that were drawn at ingestion."""
    metadata = f"t.{column.sql}::jsonb"
    ids: Sequence[str] = _ROW_IDS
    lasting = metadata
    if store.library is Library.LLAMAINDEX:
        ids = _DOCUMENT_IDS
        # The whole node again: its own id, those of its neighbours, and the same metadata.
        lasting += " - '_node_content'"
    drawn = (
        f"e.key IN ({', '.join(map(store.literal, ids))}) AND e.value ~* {_UUID}\n"
        f"           OR e.key ~* '{_STAMP_NAME.pattern}' AND e.value ~ {_STAMP}"
    )
    filtered = map(store.filtered_by, store.described.filters)
    if keys := [store.literal(key) for key in filtered if isinstance(key, str)]:
        drawn = f"e.key NOT IN ({', '.join(keys)}) AND ({drawn})"
    lasting += (
        f" - ARRAY(\n      SELECT e.key FROM jsonb_each_text({metadata}) AS e\n"
        f"       WHERE {drawn})"
    )
    return f"CASE jsonb_typeof({metadata}) WHEN 'object' THEN {lasting}\n    ELSE {metadata} END"
