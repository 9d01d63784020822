-- The settings that this database and this role give a session, of those that bear on a query's
-- plan or result. A later row overrides an earlier one.
SELECT split_part(setting, '=', 1) AS name, substr(setting, strpos(setting, '=') + 1) AS value,
       setrole <> 0 AS is_of_role
  FROM pg_db_role_setting, unnest(setconfig) AS setting
 WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
   AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
   AND setting ~* ('^(search_path|work_mem|timezone|default_text_search_config|\w+_cost|enable_\w+'
                   || '|(hnsw|ivfflat|pg_trgm)\.\w+)=')
 ORDER BY setrole <> 0, setdatabase <> 0
