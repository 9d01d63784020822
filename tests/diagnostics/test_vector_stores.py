"""The checks on a table of chunks that no known library made."""

import json

import pytest

import ragjury
from tests.support.database_under_test import findings, named, only_check
from tests.support.faults.rag import COPIES, ODD_ROWS, TABLE, described, index, search, store

SUBJECT = f'public.{TABLE}."Emb"'


def update(change, ids):
    return f"UPDATE {TABLE} SET {change} WHERE id IN ({ids});"


def publish(*relevant_ids):
    cases = [
        {"id": f"q{n}", "question": f"Why {n}?", "relevant_ids": ids}
        for n, ids in enumerate(relevant_ids)
    ]
    ragjury.datasets.publish(cases, "gold")


@pytest.mark.parametrize("kind", ["vector", "halfvec", "sparsevec"])
def test_each_unusable_row_is_named(vector_db, kind):
    vector_db.sql(
        store("vector", rows=30)
        + ODD_ROWS
        + update('"Emb" = NULL', "2, 3, 4")
        + update('"Emb" = array_fill(0, ARRAY[8])', "5")
        + update("content = E' \\n\\u200b'", "6")
        + update("content = NULL", "8")
        + f'ALTER TABLE {TABLE} ALTER "Emb" TYPE {kind}'
    )
    diagnosis = vector_db.diagnose()
    planted = {
        "mixed_dimensions": ["1", "7"],
        "missing_embeddings": ["2", "3", "4"],
        "zero_embeddings": ["5"],
        "empty_chunks": ["6", "8"],
    }
    assert [name for name, _, _ in findings(diagnosis)] == list(planted)
    for name, ids in planted.items():
        check = only_check(diagnosis, name)
        assert (check.value, sorted(row["id"] for row in check.examples)) == (len(ids), ids)
    fix = only_check(diagnosis, "mixed_dimensions").fix
    assert (f"TYPE {kind}(8)" in fix, "1 (3 dimensions)" in fix.replace("\n--", "")) == (True, True)


def test_no_row_goes_where_no_length_has_a_majority_or_each_model_has_its_own(vector_db):
    vector_db.sql(store("vector", rows=4) + update("\"Emb\" = '[1,2,3]'", "1, 2"))
    check = only_check(vector_db.diagnose(), "mixed_dimensions")
    assert (check.status, check.fix) == ("fail", None)
    vector_db.sql(f"ALTER TABLE {TABLE} ADD made_by text;" + update("made_by = 'small'", "1, 2"))
    assert findings(vector_db.diagnose(described("collection = 'made_by'"))) == []


def test_partial_indexes_for_each_length_show_which_column_names_the_model(vector_db):
    vector_db.sql(
        store("vector", rows=9)
        + f"ALTER TABLE {TABLE} ADD kind int DEFAULT 1;"
        + update("\"Emb\" = '[1,2,3]', kind = 2", "1, 2")
        + index('("Emb"::vector(8)) vector_l2_ops', rest="WHERE kind = 1")
    )
    assert only_check(vector_db.diagnose(), "mixed_dimensions").status == "pass"


def test_only_what_an_ingestion_draws_anew_is_no_difference(vector_db):
    then = "'2020-01-01'::date + n"
    vector_db.sql(
        f"""CREATE EXTENSION vector;
        CREATE TABLE chunks (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), added timestamptz DEFAULT clock_timestamp(),
                             created_at date, published date, chunk_id text UNIQUE,
                             body text, owner text, meta json, embedding vector(2) DEFAULT '[1,2]');
        INSERT INTO chunks (body, created_at, chunk_id) SELECT 'stamped', {then}, n FROM generate_series(1, 2) n;
        INSERT INTO chunks (body, published) SELECT 'published', {then} FROM generate_series(1, 2) n;
        INSERT INTO chunks (body, owner, meta)
        SELECT 'drawn id', 'a', json_build_object('chunk_id', gen_random_uuid()) FROM generate_series(1, 3)
        UNION ALL SELECT 'tenant', 'a', json_build_object('tenant_id', gen_random_uuid()) FROM generate_series(1, 2)
        UNION ALL SELECT 'given id', 'a', json_build_object('chunk_id', n) FROM generate_series(1, 2) n
        UNION ALL SELECT 'owner', n::text, 'null' FROM generate_series(1, 2) n
        UNION ALL SELECT 'stamp in a key', 'a', json_build_object('ingestedAt', {then}) FROM generate_series(1, 2) n
        UNION ALL SELECT 'place in a video', 'a', json_build_object('timestamp', n) FROM generate_series(1, 2) n
        UNION ALL VALUES ('spacing', NULL, '{{"a":1,"b":2}}'::json), ('spacing', NULL, '{{"b": 2, "a": 1}}');
        INSERT INTO chunks (body, embedding) VALUES ('one is sound', NULL), ('one is sound', '[1,1]')"""
    )
    check, texts = named(vector_db.diagnose(), "duplicate_chunks")
    vector_db.psql(check.fix)
    left = dict(vector_db.sql("SELECT body, count(*) FROM chunks GROUP BY 1"))
    assert left == {
        "stamped": 1,
        "published": 2,
        "stamp in a key": 1,
        "place in a video": 2,
        "drawn id": 1,
        "tenant": 2,
        "given id": 2,
        "owner": 2,
        "spacing": 1,
        "one is sound": 2,
    }
    assert check.value == 5
    # Of the pairs that stay, those of one owner and tenant are still found, until a filter parts them.
    assert (texts.subject, texts.value, texts.fix) == ("public.chunks.body", 3, None)
    filters = (
        "[[vector_stores]]\ntable = 'chunks'\nfilters = ['published', 'timestamp', 'meta.chunk_id']"
    )
    assert only_check(vector_db.diagnose(filters), "duplicate_chunks").status == "pass"


def test_a_golden_sets_ids_are_found_in_the_metadata(vector_db, cli, write):
    vector_db.sql(store(rows=30) + update('"Emb" = NULL', "2"))
    unnamed = only_check(vector_db.diagnose(), "golden_ids")
    assert (unnamed.status, unnamed.setup) == ("unavailable", "golden_set")

    publish({"c1": 1, "c2": 1, "not relevant": 0}, ["c3", "it's gone"], ["it's gone"])
    result = cli("diagnose", vector_db.url, "--golden-set", "gold", "--json", status=1)
    (check,) = [
        each for each in json.loads(result.output)["checks"] if each["name"] == "golden_ids"
    ]
    assert check["examples"] == [
        {"id": "c2", "stored": True, "cases": "'q0'"},
        {"id": "it's gone", "stored": False, "cases": "'q1', 'q2'"},
    ]
    assert "3 cases" in check["detail"]
    assert "3 in the metadata's 'id'" in check["detail"]

    file = write("golden.jsonl", json.dumps({"question": "Why?", "relevant_ids": ["c1", "c30"]}))
    assert (
        only_check(vector_db.diagnose("golden_set = 'gold'", golden_set=file), "golden_ids").status
        == "pass"
    )
    assert (
        only_check(
            vector_db.diagnose(described("id = 'tenant'"), golden_set=file), "golden_ids"
        ).value
        == 2
    )
    gone = only_check(vector_db.diagnose("golden_set = 'old'"), "golden_ids")
    assert (gone.status, "gold@1" in gone.detail) == ("unavailable", True)
    with pytest.raises(ragjury.InputError, match="'old' is neither a file nor"):
        vector_db.diagnose(golden_set="old")


@pytest.mark.parametrize(
    ("ids", "status", "words"),
    [
        ("1 2", "pass", "2 in the metadata's 'doc_id' or 2 in the column id"),
        ("2 20 25 30", "pass", "4 in the column id"),
        ("1 2 99", "fail", "1 is not in the store"),
        ("1 2 20", "unavailable", "the metadata's 'doc_id', no search finds '20'"),
        ("1 3 4", "warn", "the column id, no search finds '3'"),
    ],
)
def test_numbers_may_be_the_ids_of_chunks_or_of_documents(vector_db, ids, status, words):
    vector_db.sql(
        store(rows=30)
        + f"""UPDATE {TABLE} SET metadata = jsonb_build_object('doc_id', id / 5, 'page', 99, 'user_id', 99);
              DELETE FROM {TABLE} WHERE id = 3"""
    )
    publish(ids.split())
    check = only_check(vector_db.diagnose(golden_set="gold"), "golden_ids")
    assert (check.status, words in check.detail) == (status, True), check.detail


def test_a_column_that_recorded_searches_filter_on_is_checked_with_no_set_up(vector_db):
    vector_db.sql(
        store()
        + f"""ALTER TABLE {TABLE} DROP metadata, ADD shop int, ADD shelf int; UPDATE {TABLE} SET shop = id % 20;
              CREATE EXTENSION pg_stat_statements; ANALYZE"""
    )
    assert only_check(vector_db.diagnose(), "metadata_indexes").setup == "filters"
    vector_db.sql(
        f"""SELECT shelf FROM {TABLE} c WHERE c.shop = 3 ORDER BY "Emb" <=> '[1,0,0,1,0,0,1,0]' LIMIT 5"""
    )
    check = only_check(vector_db.diagnose(), "metadata_indexes")
    assert (check.subject, check.status) == (f"{SUBJECT} by shop", "warn")


def test_a_new_index_comes_with_iterative_scans_if_the_role_may_set_them(vector_db):
    vector_db.sql(store(rows=1000))
    fix = only_check(vector_db.diagnose(), "vector_indexes").fix
    url = vector_db.role(
        f"GRANT CREATE ON SCHEMA public TO {{}}; ALTER TABLE {TABLE} OWNER TO {{}}"
    )
    owner = url.partition("//")[2].partition(":")[0]
    assert "setting was not changed" in vector_db.psql(f"SET ROLE {owner};\n{fix}")
    assert vector_db.sql("SELECT reloptions FROM pg_class WHERE relname ~ 'cosine'") == [
        (["ef_construction=200"],)
    ]
    vector_db.psql(fix)
    assert vector_db.sql("SHOW hnsw.iterative_scan") == [("strict_order",)]


def test_the_distance_comes_from_the_best_evidence(vector_db):
    vector_db.sql(
        store(rows=3, schema="extensions")
        + index('"Emb" extensions.vector_l2_ops')
        + "CREATE EXTENSION pg_stat_statements"
    )

    def distance(checks=None):
        check = only_check(vector_db.diagnose(checks), "vector_distance")
        return check.status, check.detail.partition("going by ")[2].partition(",")[0]

    # The second time too: a diagnosis's own searches are no evidence.
    assert distance() == distance() == ("unavailable", "")
    vector_db.sql(
        f"""SELECT id FROM {TABLE} ORDER BY '[1,0,0,1,0,0,1,0]' OPERATOR(extensions.<#>) "Emb" LIMIT 5"""
    )
    assert distance() == ("warn", "1 call in pg_stat_statements")
    assert distance(described("distance = 'l2'")) == ("pass", "the set-up")
    assert distance(search(operator="OPERATOR(extensions.<->)")) == (
        "pass",
        "the named query 'Search'",
    )
    # The right operator, on another expression than the index's.
    assert (
        distance(search(operator="::extensions.halfvec(8) OPERATOR(extensions.<->)"))[0] == "warn"
    )


@pytest.mark.parametrize(
    ("dimensions", "key"), [(2001, '(("Emb"::halfvec(2001)) halfvec_cosine_ops)'), (4001, None)]
)
def test_a_long_vector_is_indexed_at_half_precision_or_not_at_all(
    vector_db, monkeypatch, dimensions, key
):
    monkeypatch.setattr("ragjury._diagnostics.rag.indexes.MIN_INDEXED_ROWS", 3)
    vector_db.sql(store("vector", rows=3, dimensions=dimensions))
    check = only_check(vector_db.diagnose(), "vector_indexes")
    if key:
        assert key in check.fix
        vector_db.psql(check.fix)
        assert findings(vector_db.diagnose()) == []
    else:
        assert (check.fix, "cannot index 4,001" in check.detail) == (None, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("text = 'contnet'", "Did you mean 'content'"),
        ("embedding = 'content'", "is not a vector column"),
        ("metadata = 'id'", "is not a JSON column"),
    ],
)
def test_a_description_that_does_not_fit_fails_and_the_store_is_still_checked(
    vector_db, line, message
):
    vector_db.sql(store(rows=5) + COPIES)
    diagnosis = vector_db.diagnose(described(line))
    assert message in named(diagnosis, "vector_stores")[0].detail
    assert [name for name, _, _ in findings(diagnosis)] == ["vector_stores", "duplicate_chunks"]


def test_nothing_passes_on_a_store_that_is_empty_or_cannot_be_read(vector_db):
    def outcomes(**options):
        checks = vector_db.diagnose(golden_set="gold", **options).checks
        return [(c.name, c.status, c.fix) for c in checks if c.subject in (SUBJECT, "gold")]

    publish(["c1"])
    vector_db.sql(store(rows=0))
    assert outcomes() == [("golden_ids", "fail", None), ("vector_stores", "unavailable", None)]
    vector_db.sql(
        f"""INSERT INTO {TABLE} VALUES (1, 'A chunk', '{{"id": "c1"}}', '[1,0,0,1,0,0,1,0]')"""
    )
    url = vector_db.role()
    (_, _, grant), *_ = refused = outcomes(url=url)
    assert refused == [
        ("vector_stores", "unavailable", grant),
        ("golden_ids", "unavailable", grant),
    ]
    vector_db.psql(grant)
    assert {status for _, status, _ in outcomes(url=url)} == {"pass"}


def test_a_large_store_is_sampled_but_not_for_its_lengths(vector_db):
    vector_db.sql(
        store("vector", rows=900)
        + ODD_ROWS
        + f"UPDATE {TABLE} SET content = '' WHERE id % 3 = 0; VACUUM FULL; ANALYZE"
    )
    diagnosis = vector_db.diagnose("thresholds.sample_rows = 300")
    assert only_check(diagnosis, "mixed_dimensions").value == 2
    empty = only_check(diagnosis, "empty_chunks")
    assert ("sample" in empty.detail, 150 < empty.value < 450) == (True, True)
    assert empty.deleted_rows == {f"public.{TABLE}": 300}
