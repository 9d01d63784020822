-- Other sessions on this database. Without pg_read_all_stats, other roles' have no state or text.
SELECT pid,
       state,
       query,
       query = '<insufficient privilege>' AS is_hidden,
       extract(epoch FROM clock_timestamp() - xact_start)::float8 AS seconds,
       extract(epoch FROM clock_timestamp() - query_start)::float8 AS statement_seconds,
       CASE WHEN pid IN (SELECT pid FROM pg_locks WHERE NOT granted)
            THEN pg_blocking_pids(pid) ELSE '{}' END AS blockers
  FROM pg_stat_activity
 WHERE datname = current_database()
   AND pid <> pg_backend_pid()
   AND usename IS NOT NULL
   AND coalesce(backend_type, 'client backend') = 'client backend'
 ORDER BY seconds DESC NULLS LAST
