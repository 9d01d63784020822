-- The servers and programs that stream this one's WAL. Without pg_read_all_stats, all but their
-- name is NULL. pg_receivewal replays nothing, so it is judged by what it has written.
SELECT application_name AS name,
       coalesce(host(client_addr), 'a local socket') AS address,
       state IS NULL AS is_hidden,
       (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
             ELSE pg_current_wal_flush_lsn() END - '0/0')::bigint AS known,
       (coalesce(replay_lsn, write_lsn, sent_lsn) - '0/0')::bigint AS replayed,
       extract(epoch FROM CASE WHEN replay_lsn IS NULL THEN write_lag ELSE replay_lag END)::float8
           AS seconds
  FROM pg_stat_replication
 WHERE state IS DISTINCT FROM 'backup'
 ORDER BY application_name, pid
