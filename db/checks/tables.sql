-- Every table and view of the user's. Asking for a size waits behind an exclusive lock, so a
-- table that has one, held or wanted, gets the size from its last vacuum instead.
WITH locked AS (
    SELECT coalesce(i.indrelid, l.relation) AS oid
      FROM pg_locks l
      LEFT JOIN pg_index i ON i.indexrelid = l.relation
     WHERE l.mode = 'AccessExclusiveLock'
       AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
)
SELECT c.oid,
       n.nspname AS schema,
       quote_ident(n.nspname) AS schema_sql,
       c.relname AS name,
       format('%I.%I', n.nspname, c.relname) AS sql,
       c.relkind AS kind,
       (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition) AS parent,
       ARRAY(SELECT inhrelid::bigint FROM pg_inherits WHERE inhparent = c.oid) AS children,
       x.is_locked,
       has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS is_granted,
       c.relrowsecurity AS has_row_security,
       c.relrowsecurity AND row_security_active(c.oid) AS hides_rows,
       c.relispopulated AS is_populated,
       c.relpersistence = 'u' AS is_unlogged,
       coalesce(CASE WHEN x.is_locked THEN c.relpages * x.page ELSE pg_table_size(c.oid) END, 0)
           AS bytes,
       coalesce(CASE WHEN x.is_locked THEN c.relpages ELSE pg_relation_size(c.oid) / x.page END, 0)
           AS pages,
       -- As the planner does it: the density at the last ANALYZE, times the size now.
       CASE WHEN c.relpages > 0 AND c.reltuples >= 0 THEN c.reltuples / c.relpages END::float8
           AS rows_per_page,
       pg_stat_get_live_tuples(c.oid) AS live,
       pg_stat_get_dead_tuples(c.oid) AS dead,
       pg_stat_get_numscans(c.oid) AS full_scans,
       pg_stat_get_tuples_returned(c.oid) AS scanned_rows,
       (SELECT json_agg(json_build_object(
                   'number', a.attnum, 'name', a.attname, 'sql', quote_ident(a.attname),
                   'type', t.typname, 'category', t.typcategory, 'modifier', a.atttypmod,
                   'is_required', a.attnotnull, 'is_generated', a.attgenerated <> '',
                   'has_default', a.atthasdef, 'type_sql', format_type(a.atttypid, a.atttypmod))
                   ORDER BY a.attnum)
          FROM pg_attribute a
          JOIN pg_type t ON t.oid = a.atttypid
         WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
 CROSS JOIN LATERAL (SELECT c.oid IN (SELECT oid FROM locked WHERE oid IS NOT NULL) AS is_locked,
                            current_setting('block_size')::bigint AS page) x
 WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f')
   AND n.nspname !~ '^(pg_|information_schema$|ragjury_scratch_)'
   AND NOT EXISTS (SELECT FROM pg_depend
                    WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
 ORDER BY n.nspname, c.relname
