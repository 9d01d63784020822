"""All the checks on vector stores, in order. A database without vectors gets none."""

from collections.abc import Callable
from functools import partial

from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.checks_file import ChecksFile
from ragjury._diagnostics.rag import chunks, embeddings, filtering, indexes
from ragjury._diagnostics.rag.golden import GoldenIds, golden_ids
from ragjury._diagnostics.rag.recall import vector_recall
from ragjury._diagnostics.rag.searches import Searches
from ragjury._diagnostics.rag.stores import Store, find_stores
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check


def check_stores(catalog: Catalog, file: ChecksFile, golden: GoldenIds | None) -> list[Check]:
    """Find the vector stores, and check each. A check that cannot run does not stop the others."""
    attempt = catalog.session.attempt
    stores, misfits = find_stores(catalog, file.vector_stores)
    checks = [Check("vector_stores", name, "fail", None, str(error)) for name, error in misfits]
    searches = Searches(catalog, file.queries)
    seen_tables = set()
    for store in stores:
        if (obstacle := _obstacle(store)) is not None:
            checks.append(obstacle)
            continue
        checks.append(_recognised(store))
        work: dict[str, Callable[[], list[Check]]] = {
            "missing_embeddings": partial(embeddings.missing_embeddings, store),
            "zero_embeddings": partial(embeddings.zero_embeddings, store),
            "mixed_dimensions": partial(embeddings.mixed_dimensions, store),
            "vector_indexes": partial(indexes.vector_indexes, store, searches),
            "vector_distance": partial(indexes.vector_distance, store, searches),
            "filtered_searches": partial(filtering.check_filters, store, searches),
        }
        # A table with several vector columns still has its text only once.
        if store.table.oid not in seen_tables:
            seen_tables.add(store.table.oid)
            work["empty_chunks"] = partial(chunks.empty_chunks, store)
            work["duplicate_chunks"] = partial(chunks.duplicate_chunks, store, golden)
        for name, check in work.items():
            checks += attempt(name, store.subject, check)
    checks += vector_recall(stores)
    if stores or golden:
        subject = golden.name if golden else "golden set"
        checks += attempt("golden_ids", subject, partial(golden_ids, stores, golden))
    return checks


def _obstacle(store: Store) -> Check | None:
    """One check to stand for all of a store's, if it has no rows or they cannot be read."""
    try:
        if not store.read(f"SELECT FROM {store.table.source()} LIMIT 1"):
            raise Unavailable("The table has no rows to check.")
    except store.catalog.session.errors as error:
        return store.catalog.session.unavailable("vector_stores", store.subject, error)
    return None


def _recognised(store: Store) -> Check:
    """Say how the table was read, since the other checks rest on that."""
    maker = f"{store.library.value} made this table" if store.library else "This is a vector store"
    roles = {"text": store.text, "metadata": store.metadata, "collections": store.collection}
    parts = [f"{role} in {column.sql}" for role, column in roles.items() if column]
    detail = f"{maker}: {', '.join(parts)}." if parts else f"{maker}."
    if names := store.collection_names:
        detail += f" It has {pluralize(len(names), 'collection')}."
    return Check("vector_stores", store.subject, "pass", store.table.rows, detail, unit="row")
