-- What a search must order by to use one HNSW or IVFFlat index.
SELECT pg_get_indexdef(i.indexrelid, 1, false) AS expression,
       coalesce(pg_get_expr(i.indpred, i.indrelid), 'true') AS condition,
       format('OPERATOR(%%s.%%s)', o.oprnamespace::regnamespace, o.oprname) AS operator,
       c.relname AS name
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indexrelid
  JOIN pg_opclass k ON k.oid = i.indclass[0]
  JOIN pg_amop a ON a.amopfamily = k.opcfamily AND a.amoppurpose = 'o'
  JOIN pg_operator o ON o.oid = a.amopopr
 WHERE i.indexrelid = %(index)s
