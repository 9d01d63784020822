"""Faults in ids, space and access: each check's name, the SQL that plants it, and its checks."""

from tests.support.faults.tables import BIG, T

# Roles belong to the whole server, so the first test that needs these makes them for all.
API_ROLES = """DO $$ BEGIN
IF to_regrole('anon') IS NULL THEN
    CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE service_role BYPASSRLS;
    CREATE ROLE authenticator NOINHERIT IN ROLE anon, authenticated, service_role;
    CREATE ROLE "Every%one" ROLE anon; CREATE ROLE "Gran""tor";
END IF; END $$;"""
SUPABASE = API_ROLES + "".join(
    f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON {kind} TO anon, authenticated, service_role;"
    for kind in ("TABLES", "SEQUENCES", "FUNCTIONS")
)
SMALL_BLOAT = "thresholds.bloat_mb = 0.2"
NEARLY_FULL = f"SELECT setval(pg_get_serial_sequence('{T}', 'Id'), 2100000000);"
# A key, one that refers to it and is a key itself, and a partitioned one that refers to that.
CHAIN = """CREATE TABLE a (id {} PRIMARY KEY); INSERT INTO a DEFAULT VALUES;
CREATE TABLE b (id {} PRIMARY KEY REFERENCES a); INSERT INTO b VALUES (1);
CREATE TABLE c (id {} REFERENCES b, day int, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
CREATE TABLE c1 PARTITION OF c DEFAULT; INSERT INTO c VALUES (1, 1);
CREATE VIEW joined AS SELECT * FROM a JOIN b USING (id) JOIN c1 USING (id);"""

FAULTS = [
    ("dead_rows", f"{BIG} DELETE FROM {T} WHERE c > 10000", ""),
    ("bloat", f"{BIG} DELETE FROM {T} WHERE c % 5 > 0; VACUUM {T}", SMALL_BLOAT),
    ("sequences", BIG + NEARLY_FULL, ""),
    ("sequences", CHAIN.format("serial", "int", "int") + "SELECT setval('a_id_seq', 2100000000)", ""),
    ("sequences", "CREATE TABLE k (id int GENERATED ALWAYS AS IDENTITY (START 2000000000) PRIMARY KEY); INSERT INTO k DEFAULT VALUES", ""),
    (
        "sequences",
        """CREATE SEQUENCE s START 25000; CREATE TABLE k (id smallint PRIMARY KEY DEFAULT nextval('s'));
           CREATE TABLE l (LIKE k INCLUDING ALL); INSERT INTO k DEFAULT VALUES""",
        "",
    ),
    ("sequences", f"{BIG} INSERT INTO {T} VALUES (20001)", ""),
    ("sequences", "CREATE TABLE k (id serial PRIMARY KEY); INSERT INTO k VALUES (1)", ""),
    ("sequences", "CREATE TABLE k (id smallserial PRIMARY KEY); INSERT INTO k VALUES (32767)", ""),
    ("sequences", "CREATE TABLE k (id int PRIMARY KEY); CREATE SEQUENCE s INCREMENT -1 MINVALUE -100; SELECT setval('s', -99)", ""),
    ("narrow_foreign_keys", f'{BIG} CREATE TABLE k ("Of" smallint PRIMARY KEY REFERENCES {T})', ""),
    ("narrow_foreign_keys", CHAIN.format("bigserial", "int", "smallint"), ""),
    ("narrow_foreign_keys", CHAIN.format("bigserial", "int", "int"), ""),
    ("narrow_foreign_keys", "CREATE TABLE k (id bigserial PRIMARY KEY, above int REFERENCES k); CREATE INDEX ON k (above)", ""),
    ("open_tables", f"{SUPABASE} CREATE TABLE k (id serial PRIMARY KEY); CREATE MATERIALIZED VIEW m AS TABLE k", ""),
    ("open_tables", f'{API_ROLES} {BIG} GRANT USAGE ON SCHEMA "My Schema" TO PUBLIC; GRANT SELECT ("A b") ON {T} TO PUBLIC', ""),
    ("open_tables", f'{API_ROLES} CREATE TABLE k (id int PRIMARY KEY); GRANT DELETE ON k TO "Every%one"', ""),
    (
        "open_tables",
        f"""{SUPABASE} CREATE TABLE k (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE k1 PARTITION OF k DEFAULT;
            ALTER TABLE k ENABLE ROW LEVEL SECURITY; CREATE VIEW v AS TABLE k""",
        "",
    ),
]  # fmt: skip
