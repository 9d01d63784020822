-- The given tables and views that Supabase's API roles can read or write, with no row security
-- in the way. A view reads its tables as its owner, unless it is security_invoker.
WITH RECURSIVE reachable AS (
    SELECT c.oid, r.oid AS role, r.rolname, x.reads, x.writes
      FROM pg_class c
      JOIN pg_roles r ON r.rolname IN ('anon', 'authenticated')
     CROSS JOIN LATERAL (
           SELECT has_any_column_privilege(r.oid, c.oid, 'SELECT') AS reads,
                  (has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE')
                   OR has_table_privilege(r.oid, c.oid, 'DELETE')) AND c.relkind <> 'm' AS writes) x
     WHERE c.oid = ANY (%(tables)s::oid[])
       AND has_schema_privilege(r.oid, c.relnamespace, 'USAGE')
       AND (x.reads OR x.writes)
       -- Supabase's own services make these grants and need them, and its API does not serve them.
       AND NOT (c.relnamespace::regnamespace::text IN ('realtime', 'supabase_functions')
                AND starts_with(c.relowner::regrole::text, 'supabase_'))
), logins AS MATERIALIZED (
    SELECT api.oid AS role, g.oid
      FROM pg_roles api
      JOIN pg_roles g ON g.rolcanlogin AND g.rolname NOT IN ('anon', 'authenticated')
                     AND pg_has_role(api.oid, g.oid, 'USAGE')
     WHERE api.rolname IN ('anon', 'authenticated')
), sources (oid, role, source, reader) AS (
    SELECT oid, role, oid, role FROM reachable
     UNION
    SELECT s.oid, s.role, d.refobjid, v.relowner
      FROM sources s
      JOIN pg_class v ON v.oid = s.source AND v.relkind = 'v'
      JOIN pg_rewrite w ON w.ev_class = v.oid
      JOIN pg_depend d ON (d.classid, d.objid, d.refclassid)
                        = ('pg_rewrite'::regclass, w.oid, 'pg_class'::regclass)
     WHERE d.refobjid <> v.oid
       AND NOT EXISTS (SELECT FROM pg_options_to_table(v.reloptions)
                        WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::boolean END)
)
SELECT s.oid,
       array_agg(DISTINCT a.rolname::text) FILTER (WHERE a.reads) AS readers,
       array_agg(DISTINCT a.rolname::text) FILTER (WHERE a.writes) AS writers,
       array_agg(DISTINCT t.oid::regclass::text) AS sources,
       array_agg(DISTINCT t.oid) AS source_oids,
       array_agg(DISTINCT t.oid::regclass::text) FILTER (WHERE t.relrowsecurity) AS bypassed,
       -- Such access does not come from a grant on the table, and no REVOKE on it would end it.
       bool_or(pg_has_role(s.role, c.relowner, 'USAGE')
               OR EXISTS (SELECT FROM pg_roles
                           WHERE rolname IN ('pg_read_all_data', 'pg_write_all_data')
                             AND pg_has_role(s.role, pg_roles.oid, 'USAGE'))
               OR EXISTS (SELECT FROM logins g
                           WHERE g.role = s.role
                             AND g.oid IN (SELECT (aclexplode(c.relacl)).grantee
                                            UNION ALL
                                           SELECT (aclexplode(attacl)).grantee
                                             FROM pg_attribute WHERE attrelid = c.oid)))
           AS is_by_role
  FROM sources s
  JOIN reachable a ON (a.oid, a.role) = (s.oid, s.role)
  JOIN pg_class c ON c.oid = s.oid
  JOIN pg_class t ON t.oid = s.source AND t.relkind IN ('r', 'p', 'm', 'f')
  JOIN pg_roles reader ON reader.oid = s.reader
 WHERE NOT t.relrowsecurity
    OR reader.rolsuper
    OR reader.rolbypassrls
    OR (pg_has_role(s.reader, t.relowner, 'USAGE') AND NOT t.relforcerowsecurity)
 GROUP BY s.oid
