"""Chunks that waste a place among a search's results: empty ones, and copies."""

import math
from collections.abc import Sequence
from typing import Any

from ragjury._diagnostics.catalog import Column
from ragjury._diagnostics.fixes.copies import remove_copies
from ragjury._diagnostics.fixes.deleting import delete_rows
from ragjury._diagnostics.fixes.script import with_fix
from ragjury._diagnostics.rag.census import counted
from ragjury._diagnostics.rag.golden import GoldenIds, id_places
from ragjury._diagnostics.rag.pgvector import TYPES
from ragjury._diagnostics.rag.stores import MAX_EXAMPLES, Library, Store
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check

_UUID = "'^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$'"
# The names of a row's own id. Such a key of the metadata is drawn at ingestion if it holds a UUID.
_ROW_IDS = ("id", "uuid", "chunk_id", "node_id", "langchain_id", "custom_id")
# LlamaIndex copies its document's id into these, and draws that too unless the user gives one.
_DOCUMENT_IDS = ("doc_id", "document_id", "ref_doc_id")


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
    advice = "If their documents have text that was not read, as scans do, ingest those again."
    return [with_fix(check, delete_rows(store.catalog, store.table, is_empty, advice))]


def duplicate_chunks(store: Store, golden: GoldenIds | None) -> list[Check]:
    """Find chunks that are alike in everything but what each ingestion draws anew."""
    name = "duplicate_chunks"
    if store.text is None:
        return _without_text(name, store)
    if not (rows := round(store.census.rows / store.census.share)) or not store.census.lengths:
        raise Unavailable("No row has an embedding to check.")
    key = _sameness(store)
    # The other rows have findings of their own, and must not be kept in place of a sound one.
    where = f"{store.has_text} AND {store.is_searchable}"
    one_in = math.ceil(store.table.rows / store.catalog.thresholds.sample_rows) or 1
    groups = _groups(store, key, where, "", one_in)
    if named_id := _named_id(store, golden) if groups else "":
        groups = _groups(store, key, where, named_id, one_in)
    # The golden set would miss any of its ids that went, so each copy that it names stays.
    if spared := [each for group in groups for each in (group.named or [])[1:]]:
        where += f" AND coalesce({named_id}, '') NOT IN ({', '.join(map(store.literal, spared))})"
        groups = _groups(store, key, where, named_id, one_in)
    surplus = groups[0].surplus * one_in if groups else 0
    how_many = f"{surplus:,}" if surplus else "None"
    if one_in > 1:
        how_many = f"Going by one text in {one_in:,}, {f'about {surplus:,}' if surplus else 'none'}"
    detail = (
        f"{how_many} of its {pluralize(rows, 'row')} {'repeat' if surplus > 1 else 'repeats'} "
        "another's text and metadata."
    )
    if not surplus:
        return [Check(name, store.table.sql, "pass", 0, detail, unit="row", target="none")]
    check = Check(
        name,
        store.table.sql,
        "warn",
        surplus,
        f"{detail} Copies take the places of other chunks among a search's results.",
        unit="row",
        target="none",
        examples=[
            {"/".join(store.naming): ", ".join(group.names), "rows": group.copies}
            for group in groups[:MAX_EXAMPLES]
        ],
    )
    advice = "This keeps one of each set of copies"
    prefer = ""
    if any(group.named for group in groups) or (named_id and one_in > 1):
        advice += ", and every copy that the golden set names"
        prefer = f"{named_id} IS NOT NULL"
    advice += ". Give chunks ids of your own, so that ingesting them again replaces them."
    fix = remove_copies(store.catalog, store.table, key, where, advice, prefer=prefer)
    return [with_fix(check, fix)]


def _named_id(store: Store, golden: GoldenIds | None) -> str:
    """SQL for a row's id if the golden set names it, and else NULL. Empty if it names no row."""
    if not (golden and golden.cases and (places := id_places(store, golden))):
        return ""
    place = places[0]
    if place.sql in _sameness(store):  # every copy has the same id
        return ""
    ids = ", ".join(map(store.literal, sorted(place.found)))
    return f"CASE WHEN {place.sql} IN ({ids}) THEN {place.sql} END"


def _groups(store: Store, key: Sequence[str], where: str, named_id: str, one_in: int) -> list[Any]:
    """The largest sets of copies and all that the golden set names, each with the whole surplus."""
    assert store.text
    hashed = f"hashtext(t.{store.text.sql})"
    # A sample of rows would part the copies, so it is a sample of texts.
    sample = f"WHERE {hashed} % {one_in} = 0" if one_in > 1 else ""
    name = f"left(concat_ws('/', {', '.join(store.naming.values())}), 80)"
    named = "NULL::text[]"
    if named_id:
        named = f"array_agg(DISTINCT {named_id}) FILTER (WHERE {named_id} IS NOT NULL)"
    source = store.table.source()
    return store.read(
        f"""SELECT * FROM (
            SELECT (array_agg({name}))[1:5] AS names, count(*) AS copies, {named} AS named,
                   (sum(count(*) - 1) OVER ())::bigint AS surplus,
                   row_number() OVER (ORDER BY count(*) DESC, min({name})) AS place
              FROM {source}
             WHERE {hashed} IN (SELECT {hashed} FROM {source} {sample}
                                 GROUP BY 1 HAVING count(*) > 1)
               AND {where}
             GROUP BY {", ".join(key)} HAVING count(*) > 1) AS groups
             WHERE place <= {MAX_EXAMPLES} OR named IS NOT NULL ORDER BY place"""
    )


def _sameness(store: Store) -> list[str]:
    """The SQL for all that two rows must share to be copies."""
    key = []
    for column in store.table.columns:
        if column == store.metadata:
            key.append(_lasting_metadata(store, column))
        elif column in (store.text, store.collection) or not _is_incidental(store, column):
            has_equality = column.category in "SNBD" or column.type in ("uuid", "jsonb")
            key.append(f"t.{column.sql}" if has_equality else f"t.{column.sql}::text")
    return key


def _is_incidental(store: Store, column: Column) -> bool:
    """Whether a column differs between two ingestions of one chunk, or follows from the others."""
    if column in map(store.filtered_by, store.described.filters):
        return False
    if column.type in (*TYPES, "tsvector") or column.is_generated:
        return True
    if column.category == "D" and column.has_default:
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
    # Beside the partition key, which a partitioned table's key must hold.
    return is_own_id and is_drawn and (column in table.key or not table.key)


def _lasting_metadata(store: Store, column: Column) -> str:
    """SQL for the metadata without the ids that were drawn at ingestion."""
    metadata = f"t.{column.sql}::jsonb"
    names: Sequence[str] = _ROW_IDS
    lasting = metadata
    if store.library is Library.LLAMAINDEX:
        names = _DOCUMENT_IDS
        # The whole node again: its own id, those of its neighbours, and the same metadata.
        lasting += " - '_node_content'"
    filtered = set(map(store.filtered_by, store.described.filters))
    if keys := ", ".join(f"'{name}'" for name in names if name not in filtered):
        lasting += (
            f"\n      - ARRAY(SELECT drawn FROM unnest(ARRAY[{keys}]) AS ids (drawn)\n"
            f"               WHERE t.{column.sql} ->> ids.drawn ~* {_UUID})"
        )
    return f"CASE jsonb_typeof({metadata}) WHEN 'object' THEN {lasting}\n    ELSE {metadata} END"
