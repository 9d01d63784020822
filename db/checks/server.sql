-- The server and this database as a whole.
SELECT current_setting('server_version_num')::int / 10000 AS major,
       split_part(current_setting('server_version'), ' ', 1) AS version,
       quote_ident(current_user) AS role,
       quote_ident(current_database()) AS database,
       (SELECT rolinherit FROM pg_roles WHERE rolname = current_user) AS role_inherits,
       pg_has_role('pg_read_all_stats', 'USAGE') AS reads_statistics,
       pg_is_in_recovery() AS is_standby,
       current_setting('track_counts')::boolean AS counts_rows,
       -- The extension has settings only where the server loaded it at its start.
       (SELECT setting FROM pg_settings WHERE name = 'pg_stat_statements.track') AS statement_tracking,
       current_setting('block_size')::int AS page_bytes,
       current_setting('max_connections')::int AS max_connections,
       (SELECT sum(numbackends) FROM pg_stat_database)::int AS connections,
       pg_encoding_to_char(d.encoding) AS encoding,
       d.datcollate AS collation,
       d.datctype AS ctype,
       blks_hit AS hits,
       blks_read AS misses,
       -- With no reset on record, the counters are at least as old as the oldest event in them.
       -- The server's start would not do: the database may have been restored since.
       extract(epoch FROM now() - coalesce(
           stats_reset,
           (SELECT min(least(last_vacuum, last_autovacuum, last_analyze, last_autoanalyze))
              FROM pg_stat_all_tables),
           now()))::float8 AS statistics_age_s,
       ARRAY(SELECT DISTINCT extnamespace::regnamespace::text FROM pg_extension
              WHERE NOT has_schema_privilege(extnamespace, 'USAGE')) AS closed_extension_schemas,
       (SELECT coalesce(json_object_agg(extname, extnamespace::regnamespace::text), '{}')
          FROM pg_extension) AS extensions
  FROM pg_stat_database s
  JOIN pg_database d ON d.oid = s.datid
 WHERE d.datname = current_database()
