-- The tables of RagJury's store that this role may grant on, with their sequences. For the
-- functions of their triggers, `holders` are those among the given roles who may call them.
WITH tables AS (
    SELECT c.oid
      FROM unnest(%(names)s::text[]) AS name
      JOIN pg_class c ON c.oid = to_regclass(quote_ident(name))
     WHERE pg_has_role(c.relowner, 'USAGE')
       AND NOT current_setting('transaction_read_only')::boolean
)
SELECT ARRAY(SELECT oid FROM tables
              UNION ALL
             SELECT s.seqrelid
               FROM pg_depend d
               JOIN pg_sequence s ON s.seqrelid = d.objid
              WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass
                AND d.refobjid IN (SELECT oid FROM tables) AND d.deptype IN ('a', 'i')) AS relations,
       (SELECT coalesce(json_object_agg(sql, holders), '{}')
          FROM (SELECT p.oid::regprocedure::text AS sql, array_agg(DISTINCT holder) AS holders
                  FROM pg_proc p
                 CROSS JOIN aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) g
                 CROSS JOIN LATERAL (SELECT CASE g.grantee WHEN 0 THEN 'PUBLIC'
                                            ELSE g.grantee::regrole::text END) AS x (holder)
                 WHERE p.oid IN (SELECT tgfoid FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM tables))
                   AND starts_with(p.proname, 'ragjury_')
                   AND pg_has_role(p.proowner, 'USAGE')
                   AND g.grantor = p.proowner AND g.grantee <> p.proowner
                   AND holder = ANY (%(roles)s::text[])
                 GROUP BY p.oid) callable) AS functions
