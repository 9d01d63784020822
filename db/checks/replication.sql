-- This server's own place in replication. Positions in the WAL are in bytes from its start.
-- Without pg_read_all_stats, a standby's receiver shows only its pid.
SELECT current_setting('synchronous_standby_names') <> ''
           AND current_setting('synchronous_commit') NOT IN ('off', 'local') AS waits_for_replica,
       CASE WHEN pg_is_in_recovery() THEN pg_is_wal_replay_paused() END AS is_paused,
       r.pid IS NOT NULL AND r.status IS NULL AS is_hidden,
       r.status = 'streaming' AS is_streaming,
       pg_last_wal_receive_lsn() IS NULL AND current_setting('restore_command') <> '' AS reads_archive,
       (greatest(pg_last_wal_receive_lsn(), r.latest_end_lsn, pg_last_wal_replay_lsn()) - '0/0')::bigint
           AS known,
       (pg_last_wal_replay_lsn() - '0/0')::bigint AS replayed,
       extract(epoch FROM clock_timestamp()
               - coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time()))::float8
           AS since_commit_s,
       extract(epoch FROM current_setting('recovery_min_apply_delay')::interval)::float8 AS delay_s
  FROM (SELECT) one
  LEFT JOIN pg_stat_wal_receiver r ON true
