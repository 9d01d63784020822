-- The user's functions whose body is a text, for which the server tracks no dependency on a table.
SELECT p.oid::regprocedure::text AS sql,
       p.proname AS name,
       p.prosrc AS body,
       -- PL/pgSQL refuses to return a column whose type is not exactly the declared one.
       ARRAY(SELECT format('%s %s', name, (SELECT typname FROM pg_type WHERE oid = type))
               FROM unnest(p.proargnames, p.proallargtypes, p.proargmodes) AS argument (name, type, mode)
              WHERE mode IN ('t', 'o', 'b') AND p.proretset AND l.lanname = 'plpgsql') AS returned
  FROM pg_proc p
  JOIN pg_language l ON l.oid = p.prolang
  JOIN pg_namespace n ON n.oid = p.pronamespace
 WHERE l.lanname NOT IN ('c', 'internal')
   AND n.nspname !~ '^(pg_|information_schema$)'
   AND NOT EXISTS (SELECT FROM pg_depend
                    WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
 ORDER BY 1
