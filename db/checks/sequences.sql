-- Each sequence with the narrowest column that it feeds: a bigint sequence on an integer column
-- runs out at the column's limit.
SELECT format('%I.%I', n.nspname, c.relname) AS sql,
       quote_ident(n.nspname) AS schema_sql,
       s.seqincrement > 0 AS ascends,
       s.seqmin AS least,
       s.seqmax AS greatest,
       x.is_granted,
       CASE WHEN x.is_granted THEN pg_sequence_last_value(c.oid) END AS last,
       fed.table_oid,
       fed.column_number,
       fed.table_sql,
       fed.column_sql,
       fed.bytes AS column_bytes
  FROM pg_sequence s
  JOIN pg_class c ON c.oid = s.seqrelid
  JOIN pg_namespace n ON n.oid = c.relnamespace
 CROSS JOIN LATERAL (SELECT has_sequence_privilege(s.seqrelid, 'SELECT, USAGE') AS is_granted) x
  LEFT JOIN LATERAL (
       SELECT a.attrelid AS table_oid,
              a.attnum AS column_number,
              a.attrelid::regclass::text AS table_sql,
              quote_ident(a.attname) AS column_sql,
              a.attlen AS bytes
         FROM (SELECT refobjid, refobjsubid FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'i')
                UNION
               SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef ON pg_attrdef.oid = objid
                WHERE classid = 'pg_attrdef'::regclass
                  AND refclassid = 'pg_class'::regclass AND refobjid = c.oid) used (rel, number)
         JOIN pg_attribute a ON (a.attrelid, a.attnum) = (used.rel, used.number)
        WHERE a.atttypid IN ('smallint'::regtype, 'integer'::regtype, 'bigint'::regtype)
        ORDER BY a.attlen
        LIMIT 1) fed ON true
 WHERE NOT s.seqcycle
   AND n.nspname !~ '^(pg_|ragjury_scratch_)'
   AND NOT (c.relpersistence = 'u' AND pg_is_in_recovery())
