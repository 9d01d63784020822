-- What could let a trigger or a rule of this database act on another, or on the server.
WITH tables AS (SELECT oid, oid::regclass::text AS name FROM pg_class WHERE relkind IN ('r', 'p'))
SELECT ARRAY(SELECT quote_ident(srvname) FROM pg_foreign_server) AS servers,
       ARRAY(SELECT quote_ident(evtname) FROM pg_event_trigger) AS event_triggers,
       ARRAY(SELECT DISTINCT name FROM pg_trigger JOIN tables ON tables.oid = tgrelid
              WHERE NOT tgisinternal AND tgenabled <> 'D') AS tables_with_triggers,
       ARRAY(SELECT ARRAY[name, quote_ident(rulename)]
               FROM pg_rewrite JOIN tables ON tables.oid = ev_class
              WHERE ev_enabled <> 'D') AS rules,
       EXISTS (SELECT FROM pg_foreign_server)
       OR EXISTS (SELECT FROM pg_extension
                   WHERE extname IN ('dblink', 'http', 'pg_net', 'aws_lambda', 'pg_background'))
       OR EXISTS (SELECT FROM pg_language WHERE lanispl AND NOT lanpltrusted)
       -- Roles, sessions and files belong to the whole server.
       OR EXISTS (SELECT FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
                   WHERE lanname IN ('sql', 'plpgsql') AND pg_proc.oid >= 16384
                     AND prosrc ~* ('\m(create|alter|drop)\s+(role|user|group|database)\M'
                                    || '|\m(grant|copy)\s[^;]*\mto\M|\mrevoke\s[^;]*\mfrom\M'
                                    || '|pg_(terminate|cancel)_backend|_replication_slot\M'))
           AS reaches_out
