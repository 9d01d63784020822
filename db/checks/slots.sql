-- The replication slots, with the WAL that each keeps. Those that a standby copies from its primary
-- are never active there, and are left out.
SELECT slot_name AS name,
       slot_type AS kind,
       active AS is_active,
       wal_status,
       restart_lsn::text,
       greatest(pg_wal_lsn_diff(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                                     ELSE pg_current_wal_lsn() END, restart_lsn), 0)::float8 AS bytes,
       greatest(age(xmin), age(catalog_xmin)) AS age
  FROM pg_replication_slots s
 WHERE NOT (pg_is_in_recovery() AND (to_jsonb(s) ->> 'synced')::boolean IS TRUE)
 ORDER BY bytes DESC, slot_name
