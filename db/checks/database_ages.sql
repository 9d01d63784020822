-- The age of each database's oldest unfrozen transaction id and multixact id.
SELECT datname AS name,
       datname = current_database() AS is_here,
       datallowconn AS allows_connections,
       age(datfrozenxid) AS transactions,
       mxid_age(datminmxid) AS multixacts
  FROM pg_database
 -- One that is half dropped is never vacuumed, and does not count for the server either.
 WHERE datconnlimit <> -2
 ORDER BY datname
