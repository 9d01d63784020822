-- Other sessions on this database. Without pg_read_all_stats, other roles' have no state or text.
SELECT pid,
       state,
       query,
       query = '<insufficient privilege>' AS is_hidden,
       extract(epoch FROM clock_timestamp() - xact_start)::float8 AS seconds,
       backend_start,
       xact_start,
       state = 'active' AND xact_start = query_start AS is_one_statement,
       -- PostgreSQL 13 does not record when a wait began.
       extract(epoch FROM clock_timestamp() - coalesce(waits.since, query_start))::float8
           AS waiting_seconds,
       CASE WHEN waits.pid IS NOT NULL THEN pg_blocking_pids(pid) ELSE '{}' END AS blockers
  FROM pg_stat_activity
  LEFT JOIN (SELECT pid, min((to_jsonb(l) ->> 'waitstart')::timestamptz) AS since
               FROM pg_locks l WHERE NOT granted GROUP BY pid) waits USING (pid)
 WHERE datname = current_database()
   AND pid <> pg_backend_pid()
   AND usename IS NOT NULL
   AND coalesce(backend_type, 'client backend') = 'client backend'
 ORDER BY seconds DESC NULLS LAST
