-- How the entries of the given B-tree indexes are laid out. Only an index of one column is taken
-- to store equal keys once, so the estimate of any other errs towards less bloat.
SELECT c.oid,
       coalesce((SELECT option_value::int FROM pg_options_to_table(c.reloptions)
                  WHERE option_name = 'fillfactor'), 90) AS fillfactor,
       i.indisexclusion AS is_exclusion,
       (SELECT json_agg(json_build_object(
                   'sql', pg_get_indexdef(c.oid, a.attnum, false), 'length', a.attlen,
                   'align', a.attalign, 'is_expression', i.indkey[a.attnum - 1] = 0)
                   ORDER BY a.attnum)
          FROM pg_attribute a WHERE a.attrelid = c.oid) AS columns,
       i.indnatts = 1 AND NOT i.indisunique
           AND NOT EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
                            WHERE CASE WHEN option_name = 'deduplicate_items'
                                       THEN NOT option_value::boolean END)
           AND NOT EXISTS (SELECT FROM pg_collation
                            WHERE oid = i.indcollation[0] AND NOT collisdeterministic)
           -- Support function 4 says whether equal values are also identical.
           AND EXISTS (SELECT FROM pg_opclass o
                         JOIN pg_amproc p ON (p.amprocfamily, p.amproclefttype, p.amprocnum)
                                           = (o.opcfamily, o.opcintype, 4)
                        WHERE o.oid = i.indclass[0]) AS is_deduplicated
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indexrelid
 WHERE c.oid = ANY (%(indexes)s::oid[])
