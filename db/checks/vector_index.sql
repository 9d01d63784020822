-- A table's valid indexes that can order rows by a distance, and what a search must order by.
SELECT c.oid,
       pg_get_indexdef(c.oid, 1, false) AS expression,
       format_type(k.opcintype, -1) AS type_sql,
       k.opcname AS operator_class,
       o.oprname AS operator,
       format('OPERATOR(%%s.%%s)', o.oprnamespace::regnamespace, o.oprname) AS operator_sql,
       coalesce((SELECT option_value::int FROM pg_options_to_table(c.reloptions)
                  WHERE option_name = 'lists' AND option_value ~ '^\d+$'), 100) AS lists
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indexrelid
  JOIN pg_opclass k ON k.oid = i.indclass[0]
  JOIN pg_amop a ON a.amopfamily = k.opcfamily AND a.amoppurpose = 'o'
  JOIN pg_operator o ON o.oid = a.amopopr
 WHERE i.indrelid = %(table)s AND i.indisvalid
 ORDER BY c.oid
