"""Faults in tables, indexes and rows: each check's name, the SQL that plants it, and its checks."""

import json

# A name that breaks whatever is not quoted.
T = '"My Schema"."Pa%s ""x""; DROP--"'
BIG = f"""CREATE SCHEMA "My Schema";
CREATE TABLE {T} ("Id" serial PRIMARY KEY, "A b" int, c int);
INSERT INTO {T} ("A b", c) SELECT n, n FROM generate_series(1, 20000) n; ANALYZE;"""
CHILD = """CREATE TABLE "Kid" (id int PRIMARY KEY, "Of" int);
INSERT INTO "Kid" VALUES (1, 1), (2, -5), (3, NULL);"""
INDEXED = f'{CHILD} CREATE INDEX ON "Kid" ("Of");'

# Papers 2 and 3 are copies of paper 1. Papers 4 to 7 have no URL, in one way or another.
PAPERS = """CREATE TABLE p (id int PRIMARY KEY, url text, title text DEFAULT 't', day date);
INSERT INTO p (id, url) VALUES (2, 'u'), (1, 'u'), (3, 'u'), (4, ''), (5, ''), (6, E' \\n'), (7, NULL), (8, 'v');"""
UNIQUE_URL = "[[tables]]\nname = 'p'\nunique = ['url']"
# Every way in which a row can refer to a paper.
REFERRERS = """
CREATE TABLE notes (id int PRIMARY KEY, paper int NOT NULL REFERENCES p DEFERRABLE INITIALLY DEFERRED);
CREATE INDEX ON notes (paper); INSERT INTO notes VALUES (1, 1), (2, 2), (3, 3), (4, 4);
CREATE TABLE chunks (paper int REFERENCES p ON DELETE CASCADE, n int, PRIMARY KEY (paper, n));
INSERT INTO chunks VALUES (1, 1), (2, 1), (2, 2), (3, 2), (3, 3), (8, 1);
CREATE TABLE vectors (paper int, n int, PRIMARY KEY (paper, n), FOREIGN KEY (paper, n) REFERENCES chunks);
INSERT INTO vectors SELECT * FROM chunks;
CREATE TABLE cites (a int REFERENCES p ON DELETE RESTRICT, b int REFERENCES p, PRIMARY KEY (a, b));
CREATE INDEX ON cites (b); INSERT INTO cites VALUES (1, 8), (2, 8), (8, 3), (8, 2), (4, 3);
ALTER TABLE p ADD revises int REFERENCES p; CREATE INDEX ON p (revises);
UPDATE p SET revises = 2 WHERE id IN (3, 8);"""
# Refuses what the checks cannot foresee.
REFUSAL = """CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'Not this one'; END $$;
CREATE TRIGGER refuse BEFORE DELETE ON p FOR EACH ROW EXECUTE FUNCTION refuse();"""
PARTITIONED = """CREATE TABLE p (id int PRIMARY KEY, url text) PARTITION BY RANGE (id);
CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1, 'u'), (2, 'u'), (3, 'v');"""
DOCUMENTS = """CREATE TABLE d (id int PRIMARY KEY, title text, kind int, tags text[], meta jsonb, body text);
INSERT INTO d SELECT n, 'Title ' || md5(n::text), n % 2, ARRAY[n::text], jsonb_build_object('it''s', n), n
FROM generate_series(1, 12000) n; ANALYZE;"""
NARROW = """CREATE TABLE p (id bigserial PRIMARY KEY); CREATE TABLE k (paper int PRIMARY KEY REFERENCES p);
INSERT INTO p DEFAULT VALUES; INSERT INTO k VALUES (1);"""
SEARCH_FUNCTION = """CREATE FUNCTION search() RETURNS TABLE ({} int) LANGUAGE plpgsql
AS $$ BEGIN RETURN QUERY SELECT k.paper FROM k; END $$;"""
LONG_TEXT = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 300) n)"


def invalid(create):
    """SQL that leaves the index `half` as a build does that has failed."""
    return f"{create}; UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'half'::regclass;"


def timing(sql):
    return f"[[queries]]\nname = 'q'\nsql = {json.dumps(sql)}"


def rule(text):
    return f"[[tables]]\nname = 'p'\n{text}"


FAULTS = [
    ("duplicate_indexes", f'{BIG} CREATE INDEX "Again" ON {T} ("Id")', ""),
    ("duplicate_indexes", f'{BIG} CREATE INDEX ON {T} (c); CREATE INDEX ON {T} (c, "A b")', ""),
    ("duplicate_indexes", f"{BIG} CREATE INDEX ON {T} (abs(c)); CREATE INDEX longer ON {T} (abs( c ))", ""),
    ("unused_indexes", f"{BIG} CREATE INDEX ON {T} (c, repeat(c::text, 20));" + f'SELECT FROM {T} WHERE "Id" = 1;' * 120, "thresholds.unused_after_days = 0"),
    ("invalid_indexes", PAPERS + invalid("CREATE INDEX ON p (url); CREATE INDEX half ON p (url, day)"), ""),
    ("invalid_indexes", PAPERS + invalid("CREATE INDEX ON p (url); CREATE INDEX half ON p (url)"), ""),
    # Each retry of a build leaves one more.
    ("invalid_indexes", PAPERS + invalid("CREATE INDEX half ON p (url)") + invalid("ALTER INDEX half RENAME TO first; CREATE INDEX half ON p (url)"), ""),
    ("invalid_indexes", "CREATE TABLE p (id int PRIMARY KEY, a int) PARTITION BY RANGE (id); CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE INDEX ON ONLY p (a)", ""),
    ("missing_indexes", f"{BIG} CREATE EXTENSION pg_stat_statements;" + f'SELECT FROM {T} WHERE "A b" = 5; SELECT FROM {T} WHERE c = 5;' * 25, ""),
    ("tables_without_key", 'CREATE TABLE "No key" (a int UNIQUE); INSERT INTO "No key" VALUES (1)', ""),
    ("tables_without_key", "CREATE TABLE k (id int); CREATE INDEX ON k (id); INSERT INTO k VALUES (1), (2)", ""),
    ("tables_without_key", "CREATE TABLE k (id int); INSERT INTO k VALUES (1), (1), (NULL)", ""),
    ("unindexed_foreign_keys", f'{BIG} CREATE TABLE k (a int, "Of" int REFERENCES {T}, PRIMARY KEY (a, "Of"))', ""),
    ("unindexed_foreign_keys", "CREATE TABLE p (a int, b int, PRIMARY KEY (a, b)); CREATE TABLE k (id int PRIMARY KEY, a int, b int, FOREIGN KEY (a, b) REFERENCES p); CREATE INDEX ON k (a)", ""),
    # One index serves both keys of k, and those of a_b and a would have the same name.
    ("unindexed_foreign_keys", "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE p (t int REFERENCES t, n int, PRIMARY KEY (t, n)); CREATE TABLE k (t int REFERENCES t, n int, FOREIGN KEY (t, n) REFERENCES p); CREATE TABLE a_b (c int REFERENCES t); CREATE TABLE a (b_c int REFERENCES t)", ""),
    ("violated_constraints", f'{BIG} {INDEXED} ALTER TABLE "Kid" ADD FOREIGN KEY ("Of") REFERENCES {T} DEFERRABLE INITIALLY DEFERRED NOT VALID', ""),
    ("violated_constraints", f'{CHILD} ALTER TABLE "Kid" ADD CONSTRAINT "Is +" CHECK ("Of" > 0) NOT VALID', ""),
    ("violated_constraints", f"{BIG} CREATE TABLE k (id int PRIMARY KEY REFERENCES {T}); SET session_replication_role = replica; INSERT INTO k VALUES (-1)", ""),
    ("violated_constraints", f"{PAPERS} {REFERRERS} ALTER TABLE p ADD CHECK (id <> 2) NOT VALID", ""),
    ("duplicate_rate", PAPERS + REFERRERS, UNIQUE_URL),
    ("duplicate_rate", f"{PAPERS} DELETE FROM p WHERE id > 3; CREATE INDEX ON p (url)", UNIQUE_URL),
    ("duplicate_rate", f"{PAPERS} UPDATE p SET url = {LONG_TEXT} WHERE url = 'u'", UNIQUE_URL),
    ("duplicate_rate", f"{BIG} UPDATE {T} SET c = 1, \"A b\" = 1 WHERE c < 900", f"[[tables]]\nname = '{T}'\nunique = [['c', 'A b']]"),
    # So many that the fix must index the reference first, and vacuum afterwards.
    ("duplicate_rate", "CREATE TABLE p (id int PRIMARY KEY, url text); CREATE TABLE k (id int PRIMARY KEY, p int REFERENCES p); INSERT INTO p SELECT n, n % 6000 FROM generate_series(1, 12000) n; INSERT INTO k SELECT id, id FROM p", UNIQUE_URL),
    ("duplicate_rate", f"CREATE TABLE p ({'x' * 62}a int, {'x' * 62}b int, url bytea, PRIMARY KEY ({'x' * 62}a, {'x' * 62}b)); INSERT INTO p SELECT 1, g, {LONG_TEXT}::bytea FROM generate_series(1, 2) g", UNIQUE_URL),
    ("duplicate_rate", "CREATE TABLE p (url json); INSERT INTO p VALUES ('{}'), ('{}')", UNIQUE_URL),
    ("duplicate_rate", "CREATE TABLE p (id int PRIMARY KEY, url text) PARTITION BY HASH (id); CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1); INSERT INTO p SELECT generate_series(1, 9), 'u'", UNIQUE_URL),
    ("required_values", f"{PAPERS} {REFERRERS} UPDATE p SET title = NULL WHERE id = 2", rule("required = ['title']")),
    ("future_dates", f"{PAPERS} UPDATE p SET day = '2999-01-01' WHERE id = 2", rule("not_future = ['day']")),
    ("future_dates", f"{PAPERS} UPDATE p SET day = CASE id WHEN 2 THEN date '2999-01-01' ELSE '1999-01-01' END", rule("not_future = ['day']\nrequired = ['day']")),
    ("forbidden_rows", PAPERS + REFERRERS, rule("forbid.noted = 'EXISTS (SELECT FROM notes WHERE notes.id = 2 AND paper = p.id) -- why'")),
    ("query_plan", DOCUMENTS, timing("SELECT * FROM d WHERE title ILIKE '%abcde%'")),
    ("query_plan", f"{DOCUMENTS} CREATE SCHEMA extensions; CREATE EXTENSION pg_trgm SCHEMA extensions", timing("SELECT * FROM d WHERE lower(title) LIKE '%abcde%'")),
    ("query_plan", DOCUMENTS, timing("SELECT * FROM d WHERE to_tsvector('simple', title) @@ 'abcde'")),
    ("query_plan", DOCUMENTS, timing("SELECT * FROM d WHERE lower(title) = 'x' AND kind > 0")),
    ("query_plan", DOCUMENTS, timing("SELECT * FROM d WHERE meta ->> 'it''s' = '7' OR tags @> '{9}'")),
    ("query_plan", f"{DOCUMENTS} CREATE TABLE e (LIKE d INCLUDING ALL); INSERT INTO e TABLE d; ANALYZE", timing("SELECT * FROM d, e WHERE d.body = '7' AND e.title = d.title AND e.body = '7'")),
    ("query_plan", DOCUMENTS, timing("SELECT * FROM d WHERE kind = 1 ORDER BY title DESC, id LIMIT 5")),
    ("query_plan", f"{DOCUMENTS} UPDATE d SET body = {LONG_TEXT} WHERE id = 1", timing("SELECT * FROM d WHERE body = '7'")),
    ("query_plan", f"{DOCUMENTS} ALTER TABLE d ADD j json DEFAULT '1'; CREATE INDEX ON d ((meta ->> 'a.name')); ANALYZE", timing("SELECT * FROM d WHERE j IS NULL OR meta ->> 'name' = 'x'")),
]  # fmt: skip
