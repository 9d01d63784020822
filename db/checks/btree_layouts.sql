-- How the entries of the given B-tree indexes are laid out. Where an index stores equal keys once,
-- `repeats` is the share of the rows that surely have such a key: all, if the keys are few enough
-- for ANALYZE to have seen each several times, and otherwise those that are NULL.
SELECT c.oid,
       coalesce((SELECT option_value::int FROM pg_options_to_table(c.reloptions)
                  WHERE option_name = 'fillfactor'), 90) AS fillfactor,
       i.indisexclusion AS is_exclusion,
       (SELECT json_agg(json_build_object(
                   'sql', pg_get_indexdef(c.oid, a.attnum, false), 'length', a.attlen,
                   'align', a.attalign, 'is_expression', i.indkey[a.attnum - 1] = 0)
                   ORDER BY a.attnum)
          FROM pg_attribute a WHERE a.attrelid = c.oid) AS columns,
       CASE WHEN k.are_few THEN 1 WHEN i.indpred IS NULL THEN k.null_frac END AS repeats,
       CASE WHEN k.are_few THEN k.n_distinct ELSE 1 END AS repeated_keys
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indexrelid
  JOIN pg_class t ON t.oid = i.indrelid
  JOIN pg_namespace n ON n.oid = t.relnamespace
  LEFT JOIN LATERAL (
       SELECT s.n_distinct, s.null_frac, s.n_distinct BETWEEN 1 AND 5000 AS are_few
         FROM pg_attribute a
         JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (n.nspname, t.relname, a.attname)
        WHERE (a.attrelid, a.attnum) = (t.oid, i.indkey[0]) AND NOT s.inherited
          AND i.indnatts = 1 AND NOT i.indisunique
          AND NOT EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
                           WHERE CASE WHEN option_name = 'deduplicate_items'
                                      THEN NOT option_value::boolean END)
          AND NOT EXISTS (SELECT FROM pg_collation
                           WHERE oid = i.indcollation[0] AND NOT collisdeterministic)
          AND EXISTS (SELECT FROM pg_opclass o
                        JOIN pg_amproc p ON (p.amprocfamily, p.amproclefttype, p.amprocnum)
                                          = (o.opcfamily, o.opcintype, 4)
                       WHERE o.oid = i.indclass[0])) k ON true
 WHERE c.oid = ANY (%(indexes)s::oid[])
