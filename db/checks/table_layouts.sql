-- How the rows of the given tables are laid out. `width` is that of a column's values in the row
-- itself, by the last ANALYZE; pg_stats has no row for a column that the role may not read.
SELECT c.oid,
       coalesce((SELECT option_value::int FROM pg_options_to_table(c.reloptions)
                  WHERE option_name = 'fillfactor'), 100) AS fillfactor,
       pg_relation_size(c.oid) AS heap_bytes,
       coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0) AS toast_bytes,
       (SELECT coalesce(json_agg(json_build_object(
                   'sql', quote_ident(a.attname), 'length', a.attlen, 'align', a.attalign,
                   'is_dropped', a.attisdropped, 'may_be_toasted', a.attstorage <> 'p',
                   'is_analysable', a.attstattarget IS DISTINCT FROM 0,
                   'width', CASE WHEN a.attgenerated = 'v' THEN 0 ELSE s.avg_width END,
                   'nulls', CASE WHEN a.attgenerated = 'v' THEN 1 ELSE s.null_frac END)
                   ORDER BY a.attnum), '[]')
          FROM pg_attribute a
          LEFT JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, a.attname)
                              AND NOT s.inherited
         WHERE a.attrelid = c.oid AND a.attnum > 0) AS columns
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_am m ON m.oid = c.relam AND m.amname = 'heap'
 WHERE c.oid = ANY (%(tables)s::oid[])
