-- Each sequence with the integer columns that it feeds: a bigint sequence on an integer column
-- runs out at the column's limit.
WITH fed AS MATERIALIZED (
    SELECT used.sequence, json_agg(json_build_array(a.attrelid::bigint, a.attnum)) AS columns
      FROM (SELECT objid, refobjid, refobjsubid FROM pg_depend
             WHERE classid = 'pg_class'::regclass AND deptype IN ('a', 'i')
             UNION
            SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef ON pg_attrdef.oid = objid
             WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass)
           AS used (sequence, rel, number)
      JOIN pg_attribute a ON (a.attrelid, a.attnum) = (used.rel, used.number)
     WHERE a.atttypid IN ('smallint'::regtype, 'integer'::regtype, 'bigint'::regtype)
     GROUP BY used.sequence
)
SELECT c.oid,
       format('%I.%I', n.nspname, c.relname) AS sql,
       quote_ident(n.nspname) AS schema_sql,
       format_type(s.seqtypid, NULL) AS type,
       s.seqincrement > 0 AS ascends,
       s.seqmin AS least,
       s.seqmax AS greatest,
       x.is_granted,
       CASE WHEN x.is_granted AND NOT x.is_absent THEN pg_sequence_last_value(c.oid) END AS last,
       x.is_absent,
       coalesce(fed.columns, '[]') AS fed
  FROM pg_sequence s
  JOIN pg_class c ON c.oid = s.seqrelid
  JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN fed ON fed.sequence = c.oid
 CROSS JOIN LATERAL (
       SELECT has_schema_privilege(n.oid, 'USAGE') AND has_sequence_privilege(s.seqrelid, 'SELECT')
                  AS is_granted,
              c.relpersistence = 'u' AND pg_is_in_recovery() AS is_absent) x
 WHERE NOT s.seqcycle
   AND n.nspname !~ '^(pg_|ragjury_scratch_)'
 ORDER BY n.nspname, c.relname
