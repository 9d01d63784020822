-- The application's statements, the most time in all first. {schema} is the extension's.
SELECT query,
       query = '<insufficient privilege>' AS is_hidden,
       calls,
       mean_exec_time AS mean_ms
  FROM {schema}.pg_stat_statements
 WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
   AND query !~ '/\* ragjury \*/'
   AND query ~* '^(\s|\(|/\*.*?\*/|--[^\n]*\n)*(select|insert|update|delete|merge|with|<insuff)'
 ORDER BY total_exec_time DESC
 LIMIT 500
