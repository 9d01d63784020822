-- The indexes of the given tables. Expressions are compared as stored trees, less their places
-- in the source text, because printing one would wait for a lock on its table.
SELECT c.oid,
       i.indrelid AS table_oid,
       c.relname AS name,
       format('%%I.%%I', n.nspname, c.relname) AS sql,
       m.amname AS method,
       c.relkind = 'I' AS is_partitioned,
       (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid) AS parent,
       i.indisunique AS is_unique,
       i.indisexclusion AS is_exclusion,
       -- NULLS NOT DISTINCT, which servers before 15 lack.
       i.indisunique AND (to_jsonb(i) ->> 'indnullsnotdistinct')::boolean IS TRUE AS nulls_are_equal,
       i.indisprimary AS is_primary,
       i.indimmediate AS is_immediate,
       i.indisvalid AS is_valid,
       i.indisreplident OR i.indisclustered OR EXISTS (SELECT FROM pg_constraint WHERE conindid = c.oid)
           AS is_needed,
       -- CREATE INDEX CONCURRENTLY holds this lock, and its index is invalid until it ends.
       EXISTS (SELECT FROM pg_stat_progress_create_index p JOIN pg_locks l USING (pid)
                WHERE l.relation = i.indrelid AND l.mode = 'ShareUpdateExclusiveLock'
                  AND NOT i.indisvalid) AS is_being_built,
       (i.indkey::int2[])[0:i.indnkeyatts - 1] AS keys,
       (i.indkey::int2[])[i.indnkeyatts:] AS included,
       ARRAY(SELECT format('%%s %%s %%s %%s', i.indkey[k], i.indclass[k], i.indcollation[k],
                           i.indoption[k])
               FROM generate_series(0, i.indnkeyatts - 1) k) AS orderings,
       regexp_replace(i.indexprs::text, ':(location|list_start|list_end) -?\d+', '', 'g')
           AS expressions,
       regexp_replace(i.indpred::text, ':(location|list_start|list_end) -?\d+', '', 'g')
           AS condition,
       CASE WHEN i.indrelid <> ALL (%(locked)s::oid[]) THEN pg_get_indexdef(c.oid) END AS definition,
       CASE WHEN i.indrelid <> ALL (%(locked)s::oid[]) THEN pg_get_expr(i.indpred, i.indrelid) END
           AS predicate,
       ARRAY(SELECT pg_get_indexdef(c.oid, k, false) FROM generate_series(1, i.indnkeyatts) k
              WHERE i.indrelid <> ALL (%(locked)s::oid[])) AS keys_sql,
       pg_stat_get_numscans(c.oid) AS scans,
       coalesce(CASE WHEN i.indrelid = ANY (%(locked)s::oid[])
                     THEN c.relpages * current_setting('block_size')::bigint
                     ELSE pg_relation_size(c.oid) END, 0) AS bytes
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indexrelid
  JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_am m ON m.oid = c.relam
 WHERE i.indrelid = ANY (%(tables)s::oid[])
 ORDER BY c.oid
