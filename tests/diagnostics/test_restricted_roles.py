"""A role with few grants is told which it lacks, and is never shown a pass that is false."""

import pytest

from tests.support.database_under_test import findings, only_check
from tests.support.faults.operations import API_ROLES

# A fault for each check that needs more than the catalog, in schemas and behind row security.
FAULTS = f"""{API_ROLES} CREATE SCHEMA one; CREATE SCHEMA two; CREATE SCHEMA ext;
CREATE EXTENSION pg_stat_statements SCHEMA ext;
CREATE TABLE one.p (id bigserial PRIMARY KEY, url text);
INSERT INTO one.p SELECT n, 'same' FROM generate_series(1, 30000) n;
DELETE FROM one.p WHERE id % 5 > 0; VACUUM ANALYZE one.p;
ALTER TABLE one.p ENABLE ROW LEVEL SECURITY;
CREATE TABLE two.k (id int PRIMARY KEY, title text); INSERT INTO two.k VALUES (-1), (5);
ALTER TABLE two.k ADD FOREIGN KEY (id) REFERENCES one.p NOT VALID;
CREATE TABLE public.open (id int PRIMARY KEY); GRANT SELECT ON public.open TO anon;
DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = two, public', current_database()); END $$"""
CHECKS = """
thresholds = { bloat_mb = 0.2, long_query_s = 0 }
queries = [{ name = "q", rows_examined = 100, sql = "SELECT * FROM k, one.p WHERE url < 'a'" }]
tables = [{ name = "one.p", unique = ["url"] }, { name = "two.k", required = ["title"] }]
"""


def names(checks):
    return {check.name for check in checks}


@pytest.mark.parametrize(
    "grants",
    ["ALTER ROLE {} NOINHERIT", "GRANT pg_read_all_data TO {}", "GRANT pg_monitor TO {}"],
)
def test_one_round_of_the_grants_shown_lets_every_check_run(user_db, grants):
    user_db.sql(FAULTS)
    user_db.connect().cursor().execute("SELECT 1")
    truth = user_db.diagnose(CHECKS)
    faulty = {name for name, _, _ in findings(truth)}
    assert faulty >= {
        "bloat",
        "duplicate_rate",
        "long_queries",
        "narrow_foreign_keys",
        "open_tables",
        "query_plan",
        "required_values",
        "sequences",
        "violated_constraints",
    }
    url = user_db.role(grants)
    limited = user_db.diagnose(CHECKS, url)
    assert not faulty & names(limited.having("pass"))
    assert set(findings(limited)) <= set(findings(truth))
    never = names(truth.having("unavailable"))
    lacking = [check for check in limited.having("unavailable") if check.name not in never]
    assert all(check.fix for check in lacking), lacking
    user_db.psql("\n".join(check.fix for check in lacking))
    granted = user_db.diagnose(CHECKS, url)
    assert names(granted.having("unavailable")) == never
    assert set(findings(granted)) == set(findings(truth))


def test_the_grant_for_a_vector_store_includes_its_extensions_schema(vector_db):
    vector_db.sql(
        """CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions;
           CREATE TABLE t (id int PRIMARY KEY, embedding extensions.vector(2));
           INSERT INTO t VALUES (1, '[0,0]'), (2, '[1,0]')"""
    )
    url = vector_db.role()
    vector_db.psql(only_check(vector_db.diagnose(url=url), "vector_stores").fix)
    assert findings(vector_db.diagnose(url=url)) == findings(vector_db.diagnose()) != []
