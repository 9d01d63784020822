-- What depends on the given columns, or on a whole view where the column's number is 0.
-- Left out is what ALTER TABLE rebuilds itself: indexes, constraints, statistics and defaults.
WITH given AS (
    SELECT * FROM unnest(%(tables)s::oid[], %(numbers)s::int[]) AS given (oid, number)
), uses AS (
    SELECT given.oid AS used, given.number, d.*
      FROM given
      JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, given.oid)
     WHERE given.number IN (0, d.refobjsubid)
     UNION ALL
    SELECT given.oid, given.number, d.*
      FROM given
      JOIN pg_class c USING (oid)
      JOIN pg_type t ON t.oid = c.reltype
      JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid IN (t.oid, t.typarray)
     WHERE given.number = 0
)
SELECT DISTINCT
       u.used,
       u.number,
       coalesce(owner.oid, u.objid) AS oid,
       CASE WHEN owner.relkind = 'v' THEN 'view'
            WHEN s.seqrelid IS NOT NULL THEN 'sequence' ELSE 'other' END AS kind,
       s.seqrelid::regclass::text AS sequence_sql,
       format_type(s.seqtypid, NULL) AS sequence_type,
       CASE WHEN f.oid IS NOT NULL THEN pg_describe_object('pg_class'::regclass, f.adrelid, f.adnum)
            WHEN owner.oid IS NOT NULL THEN pg_describe_object('pg_class'::regclass, owner.oid, 0)
            ELSE pg_describe_object(u.classid, u.objid, u.objsubid) END AS description
  FROM uses u
  LEFT JOIN pg_class c ON u.classid = 'pg_class'::regclass AND c.oid = u.objid
  LEFT JOIN pg_sequence s ON s.seqrelid = c.oid
  LEFT JOIN pg_attrdef f ON u.classid = 'pg_attrdef'::regclass AND f.oid = u.objid
  LEFT JOIN pg_rewrite r ON u.classid = 'pg_rewrite'::regclass AND r.oid = u.objid
  LEFT JOIN pg_class owner
         ON owner.oid = CASE WHEN r.rulename = '_RETURN' THEN r.ev_class
                             WHEN c.relkind = 'v' THEN c.oid END
 WHERE u.deptype <> 'i'
   AND owner.oid IS DISTINCT FROM u.used
   AND (f.adrelid = u.used AND u.number IN (0, f.adnum)) IS NOT TRUE
   AND (u.number = 0
        OR (u.classid NOT IN ('pg_constraint'::regclass, 'pg_statistic_ext'::regclass)
            AND (c.relkind IN ('i', 'I')) IS NOT TRUE))
 ORDER BY oid
