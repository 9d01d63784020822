"""Tables that LangChain and LlamaIndex made, searched with those libraries' own queries."""

import numpy as np
import pytest

import ragjury
from tests.support.database_under_test import findings, named, only_check
from tests.support.store_libraries import Libraries
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

SHARED = "public.langchain_pg_embedding"
QUERY = [1, 0, 0, 1, 0, 0, 1, 0]


@pytest.fixture(scope="session")
def libraries(pgvector):
    process = Libraries()
    yield process
    process.close()


def chunks(count, dimensions=8, text="A chunk. " * 100):
    vectors = np.random.default_rng(count).normal(size=(count, dimensions)).round(3).tolist()
    return [
        (
            f"{text}{n}",
            vector,
            {"id": f"c{n}", "tenant": f"t{n % 40}", "year": 2000 + n % 40, "tags": [f"x{n % 40}"]},
        )
        for n, vector in enumerate(vectors)
    ]


def set_up(table, *filters):
    return f"[[vector_stores]]\ntable = '{table}'\nfilters = {list(filters)}"


def assert_library_uses(database, fix, search):
    """Apply a fix, and see the library's own search scan the index that it made."""
    database.psql(fix)
    name = fix.partition("INDEX IF NOT EXISTS ")[2].split()[0]
    scans = f"SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = '{name}'"
    assert database.sql(scans) == [(0,)]
    assert search() == 10
    wait_for(lambda: database.sql(scans) != [(0,)], 10)


def test_collections_of_different_models_are_no_fault(vector_db, libraries):
    docs = libraries.store(vector_db, "PGVector")
    other = libraries.store(vector_db, "PGVector", collection="other")
    docs("add", chunks=chunks(1000))
    # The same texts and metadata again, and a collection that keeps its text elsewhere.
    other("add", chunks=chunks(20, dimensions=3))
    images = [("", vector, metadata) for _, vector, metadata in chunks(5, dimensions=4)]
    libraries.store(vector_db, "PGVector", collection="images")("add", chunks=images)
    vector_db.sql(f"CREATE INDEX ON {SHARED} (collection_id); ANALYZE")
    diagnosis = vector_db.diagnose()
    assert only_check(diagnosis, "vector_stores").detail.startswith("LangChain's PGVector made")
    assert findings(diagnosis) == [("vector_indexes", f"{SHARED}.embedding", "warn")]
    unindexed = only_check(diagnosis, "vector_indexes")
    assert unindexed.fix is None
    assert "3 dimensions in 'other'" in unindexed.detail

    # The length that is right in one collection breaks another's searches.
    (odd,) = other("add", chunks=[("Odd", QUERY, {})])
    with pytest.raises(RuntimeError, match="different vector dimensions"):
        other("search", vector=[1, 2, 3])
    mixed = only_check(vector_db.diagnose(), "mixed_dimensions")
    assert mixed.examples == [{"id": odd, "collection": "other", "dimensions": "8"}]
    assert (mixed.deleted_rows, odd in mixed.fix) == ({SHARED: 1}, True)
    vector_db.psql(mixed.fix)
    assert (other("search", vector=[1, 2, 3]), docs("search", vector=QUERY)) == (10, 10)
    saved = f"SELECT saved_row ->> 'document' FROM {SHARED}_to_embed_again"
    assert vector_db.sql(saved) == [("Odd",)]


def test_langchains_shared_table_is_indexed_and_filtered(vector_db, libraries):
    docs = libraries.store(vector_db, "PGVector")
    docs("add", chunks=chunks(1200))
    vector_db.sql("CREATE EXTENSION pg_stat_statements; ANALYZE")
    fix = only_check(vector_db.diagnose(), "vector_indexes").fix
    assert "the default of LangChain's PGVector" in fix
    assert_library_uses(vector_db, fix, lambda: docs("search", vector=QUERY))

    # Nobody had named a filter, and the new index still cuts none short.
    assert docs("search", vector=QUERY, where={"tenant": "t3"}) == 10
    vector_db.sql(f"ALTER DATABASE {vector_db.name} RESET ALL")
    assert docs("search", vector=QUERY, where={"tenant": "t3"}) < 10
    diagnosis = vector_db.diagnose(set_up(SHARED, "tenant"))
    assert "3 calls in pg_stat_statements" in only_check(diagnosis, "vector_distance").detail
    vector_db.psql(only_check(diagnosis, "filtered_searches").fix)
    assert docs("search", vector=QUERY, where={"tenant": "t3"}) == 10

    # The table's GIN index serves neither way to write the filter.
    by_key, equality = named(diagnosis, "metadata_indexes")
    assert (equality.status, equality.fix, "$in" in equality.detail) == ("warn", None, True)
    where = {"tenant": {"$in": ["t3"]}}
    assert_library_uses(vector_db, by_key.fix, lambda: docs("search", vector=QUERY, where=where))


def test_over_2000_dimensions_langchain_gets_half_precision(vector_db, libraries, monkeypatch):
    monkeypatch.setattr("ragjury._diagnostics.rag.indexes.MIN_INDEXED_ROWS", 10)
    docs = libraries.store(vector_db, "PGVector")
    docs("add", chunks=chunks(20, dimensions=2001))
    # So few rows would be searched exactly.
    vector_db.sql(f"ALTER DATABASE {vector_db.name} SET enable_seqscan = off; ANALYZE")
    fix = only_check(vector_db.diagnose(), "vector_indexes").fix
    assert "TYPE halfvec(2001)" in fix
    assert_library_uses(vector_db, fix, lambda: docs("search", vector=[1] * 2001))
    docs("add", chunks=chunks(1, dimensions=2001))


def test_langchains_own_table_is_filtered_by_column_and_by_key(vector_db, libraries):
    docs = libraries.store(vector_db, "PGVectorStore", dimensions=8, columns=["tenant"])
    docs("add", chunks=chunks(40))
    docs("add", chunks=chunks(2))
    diagnosis = vector_db.diagnose()
    assert "LangChain's PGVectorStore made" in only_check(diagnosis, "vector_stores").detail
    assert only_check(diagnosis, "duplicate_chunks").deleted_rows == {"public.docs": 2}

    # The library adds its rows one by one, which is slow.
    vector_db.sql(
        """INSERT INTO docs SELECT gen_random_uuid(), content || n, embedding, tenant, langchain_metadata
             FROM docs, generate_series(1, 25) n; ANALYZE"""
    )
    by_column, by_key = named(
        vector_db.diagnose(set_up("docs", "tenant", "year")), "metadata_indexes"
    )
    for check, where in ((by_column, {"tenant": "t3"}), (by_key, {"year": 2003})):
        assert_library_uses(
            vector_db, check.fix, lambda w=where: docs("search", vector=QUERY, where=w)
        )


def test_llamaindexs_half_precision_index_does_not_serve_its_own_search(vector_db, libraries):
    hnsw = {"hnsw_m": 16, "hnsw_ef_construction": 64, "hnsw_ef_search": 40}
    options = {"dimensions": 8, "use_halfvec": True, "use_jsonb": True, "hybrid_search": True}
    libraries.store(vector_db, "LlamaIndex", hnsw_kwargs=hnsw, **options)("add", chunks=chunks(300))
    vector_db.sql("ANALYZE")
    diagnosis = vector_db.diagnose()
    assert findings(diagnosis) == [("vector_distance", "public.data_docs.embedding", "warn")]
    check = only_check(diagnosis, "vector_distance")
    assert ("halfvec_l2_ops" in check.detail, "DROP INDEX" in check.fix) == (True, True)
    docs = libraries.store(vector_db, "LlamaIndex", **options)
    assert_library_uses(vector_db, check.fix, lambda: docs("search", vector=QUERY))


def test_llamaindexs_filters_and_copies(vector_db, libraries):
    # Its own index on an integer does not serve its filter, which casts to a float.
    keys = [["year", "int"], ["id", "text"]]
    docs = libraries.store(vector_db, "LlamaIndex", dimensions=8, indexed_metadata_keys=keys)
    originals = chunks(1000)
    first = docs("add", chunks=originals)
    again = docs("add", chunks=originals[:3])
    text, vector, metadata = originals[3]
    docs("add", chunks=[(text, vector, metadata | {"tenant": "another"})])
    vector_db.sql("ANALYZE")
    # One copy of the first chunk is named, and both of the second.
    relevant = [again[0], first[1], again[1]]
    ragjury.datasets.publish([{"question": "Why?", "relevant_ids": relevant}], "gold")
    checks = "golden_set = 'gold'\n" + set_up("data_docs", "tenant", "year", "tags", "id")
    diagnosis = vector_db.diagnose(checks)
    assert "3 in the column node_id" in only_check(diagnosis, "golden_ids").detail

    copies = only_check(diagnosis, "duplicate_chunks")
    assert copies.value == 2, copies
    vector_db.psql(copies.fix)
    left = {node for (node,) in vector_db.sql("SELECT node_id FROM data_docs")}
    assert ({*first, *again} - left, len(left)) == ({first[0], again[2]}, 1002)

    *unindexed, by_id = named(diagnosis, "metadata_indexes")
    assert by_id.status == "pass"
    filters = [
        {"key": "tenant", "value": "t3"},
        {"key": "year", "value": 2003},
        {"key": "tags", "value": "x3", "operator": "contains"},
    ]
    for check, where in zip(unindexed, filters, strict=True):
        assert_library_uses(
            vector_db, check.fix, lambda w=where: docs("search", vector=QUERY, where=w)
        )
