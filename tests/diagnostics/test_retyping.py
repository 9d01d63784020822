"""The fix that changes a column's type, applied on real servers."""

import pytest

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.checks_file import Thresholds
from ragjury._diagnostics.fixes.retyping import change_types
from ragjury._diagnostics.session import Session

T = '"My Schema"."Pa%s ""x""; $$--"'
TABLE = f"""CREATE SCHEMA "My Schema"; CREATE TABLE {T} ("Id" serial PRIMARY KEY, note text);
INSERT INTO {T} (note) VALUES ('a');"""
VIEWS_AS_THEY_ARE = """
SELECT relname, reloptions, relowner::regrole::text, obj_description(c.oid, 'pg_class'),
       ARRAY(SELECT unnest(coalesce(relacl, acldefault('r', relowner)))::text ORDER BY 1),
       attname, attacl::text, col_description(c.oid, attnum), atthasdef
  FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
 WHERE relkind = 'v' AND relnamespace = 'public'::regnamespace ORDER BY relname, attnum"""


def fix_for(database, table, column, new_type="bigint"):
    with Session(Address.parse(database.url, "")) as session:
        catalog = Catalog(session, Thresholds())
        found = catalog.table(table)
        return change_types(catalog, [(found, found.column(column), new_type)])


def apply(database, fix):
    (step,) = fix.steps
    database.connect().cursor().execute(step)


def test_views_come_back_as_they_were_and_no_more_open(user_db):
    owner, reader = (user_db.role().partition("//")[2].partition(":")[0] for _ in range(2))
    user_db.sql(
        f"""{TABLE}
        CREATE VIEW "Top" AS SELECT 1 AS "Id";
        CREATE VIEW low WITH (security_barrier) AS
            SELECT * FROM {T} WHERE note <> '%;' WITH LOCAL CHECK OPTION;
        CREATE OR REPLACE VIEW "Top" AS SELECT "Id" FROM low JOIN {T} USING ("Id");
        CREATE VIEW whole AS SELECT low FROM low;
        GRANT SELECT, INSERT ON {T} TO {owner}; ALTER VIEW low OWNER TO {owner};
        GRANT SELECT, INSERT ON low TO {reader} WITH GRANT OPTION; GRANT UPDATE (note) ON low TO PUBLIC;
        COMMENT ON VIEW low IS 'It''s low'; COMMENT ON COLUMN low."Id" IS 'The key';
        ALTER VIEW low ALTER note SET DEFAULT 'none';
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {reader}, PUBLIC"""
    )
    user_db.sql("GRANT SELECT ON whole TO PUBLIC")
    fix = fix_for(user_db, T, "Id")
    # As the fix of another finding of the same diagnosis may.
    user_db.sql("REVOKE SELECT ON whole FROM PUBLIC")
    before = user_db.sql(VIEWS_AS_THEY_ARE)
    apply(user_db, fix)
    assert user_db.sql(VIEWS_AS_THEY_ARE) == before
    assert user_db.sql(
        f"""SELECT setval(pg_get_serial_sequence('{T}', 'Id'), 3000000000);
            INSERT INTO low DEFAULT VALUES; SELECT max("Id") FROM "Top" """
    ) == [(3_000_000_001,)]


@pytest.mark.parametrize("fixture", ["user_db", "vector_db"])
@pytest.mark.postgres
def test_a_partition_changes_through_its_table_with_its_identity(request, fixture):
    database = request.getfixturevalue(fixture)
    database.sql(
        """CREATE TABLE p (id int GENERATED ALWAYS AS IDENTITY, day int) PARTITION BY LIST (day);
           CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE INDEX ON p (id);
           CREATE STATISTICS both_columns ON id, day FROM p1; CREATE VIEW v AS SELECT id FROM p1"""
    )
    fix = fix_for(database, "p1", "id")
    assert fix.tables == ("public.p",)
    apply(database, fix)
    assert database.sql(
        "ALTER TABLE p ALTER id RESTART 3000000000; INSERT INTO p (day) VALUES (1); TABLE v"
    ) == [(3_000_000_000,)]


def test_an_untyped_vector_gets_its_dimension(vector_db):
    vector_db.sql(
        """CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions;
           CREATE TABLE t (e extensions.vector NOT NULL); INSERT INTO t VALUES ('[3,4]');
           CREATE VIEW v AS SELECT extensions.vector_norm(e) FROM t"""
    )
    apply(vector_db, fix_for(vector_db, "t", "e", "extensions.vector(2)"))
    assert vector_db.sql("CREATE INDEX ON t USING hnsw (e extensions.vector_l2_ops); TABLE v") == [
        (5,)
    ]


OBSTACLES = {
    "policy mine": "CREATE POLICY mine ON {t} USING (id > 0)",
    "column twice": "ALTER TABLE {t} ADD twice int GENERATED ALWAYS AS (id * 2) STORED",
    "materialized view public.m": "CREATE VIEW under AS TABLE {t}; CREATE MATERIALIZED VIEW m AS TABLE under",
    "function public.rows()": "CREATE VIEW v AS TABLE {t}; CREATE FUNCTION rows() RETURNS SETOF v LANGUAGE sql AS 'TABLE v'",
    "public.half(integer)": "CREATE FUNCTION half(int) RETURNS int LANGUAGE sql AS 'SELECT $1 / 2'; CREATE VIEW h AS SELECT half(id) FROM {t}",
    "trigger same": "CREATE TRIGGER same BEFORE UPDATE OF id ON {t} FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
    "partition key": "DROP TABLE {t}; CREATE TABLE {t} (id int) PARTITION BY HASH ((id + 1))",
    "row type": "CREATE TABLE holder (old {t}[])",
    "two tables": "CREATE TABLE other (id int); CREATE TABLE heir () INHERITS ({t}, other)",
}  # fmt: skip


def test_an_obstacle_is_named_and_no_sql_is_given(user_db):
    for number, (words, sql) in enumerate(OBSTACLES.items()):
        table = f"t{number}"
        user_db.sql(f"CREATE TABLE {table} (id int); {sql.format(t=table)}")
        fix = fix_for(user_db, table, "id")
        assert (fix.statements, fix.standalone) == ((), ())
        assert words in fix.notes[0]
