"""The fixes that give a store a vector index, and that keep its filtered searches whole."""

from collections.abc import Iterable, Sequence

from ragjury._diagnostics.catalog import Index
from ragjury._diagnostics.checks_file import Distance
from ragjury._diagnostics.fixes.indexing import add_index
from ragjury._diagnostics.fixes.script import Fix
from ragjury._diagnostics.rag.embeddings import give_type, prevailing_lengths
from ragjury._diagnostics.rag.pgvector import OPERATORS
from ragjury._diagnostics.rag.stores import Library, Store

# The most dimensions that pgvector indexes, by type.
_MAX_DIMENSIONS = {"vector": 2_000, "halfvec": 4_000}
_MAX_SPARSE_VALUES = 1_000
# With the default of 64, a few thousand hard vectors already fall short of 90% recall. A larger
# ef_search or m would mend that too, but the planner then prefers to scan a table of that size.
_BUILD_OPTIONS = "ef_construction = 200"
# IVFFlat has no strict order.
ITERATIVE_SCANS = {"hnsw": "strict_order", "ivfflat": "relaxed_order"}


def hnsw_index(
    store: Store,
    distance: Distance,
    *,
    cast: str | None = None,
    replaces: Sequence[Index] = (),
    is_filtered: bool = False,
) -> Fix | None:
    """The fix that gives a store an HNSW index for this distance. It may have only notes.

    `cast` is the type to which searches cast the column: "" if they take it as it is, and `None`
    if that is not known.
    """
    column = store.column
    length = column.modifier if store.is_typed else store.census.dimensions
    if length is None:
        return Fix((_why_no_length(store),))
    kind = cast or column.type
    if obstacle := _too_long(store, kind, length):
        return Fix((obstacle,))
    is_filtered = is_filtered or _has_several_collections(store)
    if is_filtered and not store.pgvector.has_iterative_scans:
        return Fix(
            ("Update pgvector to 0.8 first, or an index would cut filtered searches short.",)
        )
    fix = Fix()
    if kind == "vector" and length > _MAX_DIMENSIONS[kind]:
        kind = "halfvec"
        note = f"pgvector indexes over {_MAX_DIMENSIONS['vector']:,} dimensions at half precision"
        if cast is None:
            cast = kind
            fix = Fix((f"{note}, so searches must cast the column as the index does.",))
        elif cast:
            return Fix((f"{note} only, so cast the column to halfvec({length}) in searches.",))
        else:
            fix = Fix((f"{note}, and searches do not cast the column, so its values are rounded.",))
    stored_kind = column.type if cast else kind
    if not store.is_typed or stored_kind != column.type:
        if not (typing := give_type(store, stored_kind)).statements:
            return typing
        fix += typing
        if store.collection:
            fix += Fix(
                (f"Every collection, also a later one, must then have {length} dimensions.",)
            )
    name = store.pgvector.name
    key = f"({column.sql}::{name(cast)}({length}))" if cast else column.sql
    operator_class = name(f"{kind}_{distance.replace('inner_product', 'ip')}_ops")
    keys = [f"{key} {operator_class}"]
    index = add_index(
        store.catalog, store.table, keys, method="hnsw", options=_BUILD_OPTIONS, replaces=replaces
    )
    if not index:
        return None
    if is_filtered:
        fix += with_iterative_scans(store, ["hnsw"])
    elif store.may_be_filtered and store.pgvector.has_iterative_scans:
        fix += with_iterative_scans(store, ["hnsw"], is_optional=True)
    elif store.may_be_filtered:
        fix += Fix(
            ("If searches are filtered, update pgvector to 0.8 first, or they come up short.",)
        )
    note = "An index can miss neighbours, so diagnose again afterwards to measure its recall."
    return fix + index + Fix((note,), query=_search(store, key, distance))


def _search(store: Store, key: str, distance: Distance) -> str:
    """A search for the rows nearest to one of the store's own."""
    operator = f"OPERATOR({store.catalog.extension_schema('vector')}.{OPERATORS[distance]})"
    one = f"SELECT {key} FROM {store.table.sql} AS t WHERE {store.is_searchable} LIMIT 1"
    order = f"{key} {operator} ({one})"
    return f"SELECT FROM {store.table.sql} ORDER BY {order} LIMIT {store.described.k}"


def _why_no_length(store: Store) -> str:
    if not store.census.lengths:
        return "An index needs the number of dimensions, and no row has an embedding to show it."
    return (
        "An index needs one length, and the collections have several: "
        f"{prevailing_lengths(store)}. To index a large collection, give it a table of its own."
    )


def _too_long(store: Store, kind: str, length: int) -> str | None:
    if kind == "sparsevec":
        values = f"cardinality(string_to_array(t.{store.column.sql}::text, ','))"
        sql = f"SELECT FROM {store.table.source()} WHERE {values} > {_MAX_SPARSE_VALUES} LIMIT 1"
        if store.read(sql):
            return f"pgvector cannot index over {_MAX_SPARSE_VALUES:,} values that are not zero."
    elif length > _MAX_DIMENSIONS["halfvec"]:
        return (
            f"pgvector cannot index {length:,} dimensions as they are. Ask the model for fewer, "
            "or index binary_quantize() of the column and rank the nearest rows again."
        )
    return None


def _has_several_collections(store: Store) -> bool:
    return store.library is Library.LANGCHAIN_SHARED and len(store.census.lengths) > 1


def with_iterative_scans(store: Store, methods: Iterable[str], *, is_optional: bool = False) -> Fix:
    """What a new index must come with, since the planner may then filter an index's few rows."""
    pgvector = store.pgvector
    wanted = {f"{m}.iterative_scan": ITERATIVE_SCANS[m] for m in methods if m in ITERATIVE_SCANS}
    values = {
        name: value
        for name, value in wanted.items()
        if name in pgvector.settings
        and pgvector.settings[name].setting == "off"
        and pgvector.is_set_for_the_database(name)
    }
    note = "It also turns on iterative scans, without which a filtered search can come up short."
    return pgvector.set(values, store.table, note, is_optional=is_optional) if values else Fix()
