-- What could let a trigger or a rule of this database act on another.
SELECT ARRAY(SELECT quote_ident(srvname) FROM pg_foreign_server) AS servers,
       ARRAY(SELECT quote_ident(evtname) FROM pg_event_trigger) AS event_triggers,
       ARRAY(SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger
              WHERE NOT tgisinternal AND tgenabled <> 'D') AS tables_with_triggers,
       EXISTS (SELECT FROM pg_foreign_server)
       OR EXISTS (SELECT FROM pg_extension WHERE extname IN ('dblink', 'http', 'pg_net', 'aws_lambda'))
       OR EXISTS (SELECT FROM pg_language WHERE lanispl AND NOT lanpltrusted) AS reaches_out
