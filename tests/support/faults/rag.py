"""Faults of a vector store: a check's name, the SQL that plants it, and a checks file."""

TABLE = '"My Chunks"'


def store(kind="vector(8)", rows=1_200, dimensions=8, schema="public"):
    """SQL for a sound store, with awkward names. Each of its 20 tenants has 5% of the rows."""
    return f"""
        CREATE SCHEMA IF NOT EXISTS {schema}; CREATE EXTENSION vector SCHEMA {schema};
        CREATE TABLE {TABLE} (
            id serial PRIMARY KEY, content text, metadata jsonb, "Emb" {schema}.{kind});
        SELECT setseed(0.5);
        INSERT INTO {TABLE} (content, metadata, "Emb")
        SELECT repeat('A chunk. ', 100) || n,
               jsonb_build_object('id', 'c' || n, 'tenant', 't' || n % 20),
               ARRAY(SELECT random() - 0.5 + 0 * n FROM generate_series(1, {dimensions}))
          FROM generate_series(1, {rows}) n;
        ANALYZE;"""


def index(key='"Emb" vector_cosine_ops', method="hnsw", rest=""):
    return f"CREATE INDEX ON {TABLE} USING {method} ({key}) {rest};"


def described(*lines):
    return "\n".join(["[[vector_stores]]", f"table = '{TABLE}'", *lines])


def search(where="true", operator="<=>", vector="'[1,0,0,1,0,0,1,0]'", limit=10):
    sql = f'SELECT id FROM {TABLE} c WHERE {where} ORDER BY "Emb" {operator} {vector} LIMIT {limit}'
    return f'[[queries]]\nname = "Search"\nrows_examined = 500\nsql = """{sql}"""\n'


ODD_ROWS = f"""UPDATE {TABLE} SET "Emb" = '[1,2,3]' WHERE id IN (1, 7);"""
COPIES = f"""INSERT INTO {TABLE} (content, metadata, "Emb")
             SELECT content, metadata, "Emb" FROM {TABLE} WHERE id <= 3;"""
CITATIONS = f"""CREATE TABLE citations (id int PRIMARY KEY, chunk int REFERENCES {TABLE});
                CREATE INDEX ON citations (chunk); INSERT INTO citations VALUES (1, 2), (2, 32);"""
VIEW = f'CREATE VIEW newest AS SELECT id, "Emb" FROM {TABLE};'
TENANT_INDEX = f"CREATE INDEX ON {TABLE} ((metadata ->> 'tenant')); ANALYZE;"
# The planner takes this for a filter that keeps a third of the rows, and it keeps 5%.
RARE = "metadata ->> 'tenant' > 't8'"
LISTS = "WITH (lists = 20)"
PARTITIONS = f"""
    ALTER TABLE {TABLE} RENAME TO plain;
    CREATE TABLE {TABLE} (LIKE plain, PRIMARY KEY (id)) PARTITION BY HASH (id);
    CREATE TABLE even PARTITION OF {TABLE} FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF {TABLE} FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO {TABLE} SELECT * FROM plain; DROP TABLE plain; ANALYZE;"""

FAULTS = [
    ("vector_indexes", store("vector", schema="extensions") + ODD_ROWS + VIEW, ""),
    ("vector_indexes", store("halfvec(8)") + PARTITIONS, described("distance = 'l2'")),
    ("mixed_dimensions", store("vector", rows=30) + ODD_ROWS, ""),
    (
        "empty_chunks",
        store(rows=40) + CITATIONS + f"UPDATE {TABLE} SET content = ' ' WHERE id = 2",
        "",
    ),
    ("duplicate_chunks", store(rows=30) + COPIES + CITATIONS, ""),
    ("vector_distance", store() + index('"Emb" vector_l2_ops'), search()),
    ("query_plan", store("vector"), search(operator="<#>")),
    ("vector_recall", store() + index(method="ivfflat", rest=LISTS), ""),
    ("filtered_searches", store() + index(), search(RARE)),
    ("metadata_indexes", store() + index(), described("filters = ['tenant']")),
    ("metadata_indexes", store(), search("""metadata @> '{"tenant": "t3"}'""")),
]
