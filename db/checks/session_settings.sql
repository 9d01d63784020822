-- How often sessions have set one setting for themselves. {schema} is pg_stat_statements' own.
-- SET LOCAL is left out, since the checks send that too.
SELECT coalesce(sum(calls), 0) AS calls
  FROM {schema}.pg_stat_statements
 WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
   AND query ~* ('^\s*SET\s+(SESSION\s+)?' || %(setting)s || '\M')
