-- What keeps VACUUM from removing or freezing rows, oldest first. `age` counts the transactions
-- since. Every role may see these ids, though not another role's state and times.
SELECT *, age(horizon) AS age, database IS NULL OR database = current_database() AS is_here
  FROM (SELECT CASE WHEN datid IS NULL THEN 'replica' ELSE 'session' END AS kind,
               pid::text AS name,
               datname AS database,
               CASE WHEN backend_xid IS NULL OR age(backend_xmin) > age(backend_xid)
                    THEN backend_xmin ELSE backend_xid END AS horizon,
               backend_xid IS NOT NULL AS has_written,
               datid IS NULL OR (state = 'active') IS TRUE AS is_active,
               extract(epoch FROM clock_timestamp() - xact_start)::float8 AS seconds,
               false AS is_catalog_only
          FROM pg_stat_activity
         WHERE pid <> pg_backend_pid()
           AND usename IS NOT NULL
           AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
         UNION ALL
        SELECT 'prepared', gid, database, transaction, true, false,
               extract(epoch FROM clock_timestamp() - prepared)::float8, false
          FROM pg_prepared_xacts
         UNION ALL
        SELECT 'slot', slot_name, NULL, id, true, active, NULL, is_catalog_only
          FROM pg_replication_slots,
               LATERAL (VALUES (xmin, false), (catalog_xmin, true)) AS held (id, is_catalog_only)
       ) holders
 WHERE horizon IS NOT NULL
 -- Every snapshot is as old as the oldest writer, which is then the one to blame.
 ORDER BY age DESC, has_written DESC, seconds DESC NULLS LAST
