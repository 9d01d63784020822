-- A change of a column's type goes through the table that first declares it, and reaches every
-- partition and heir of that table. These are all those columns, for the given ones.
WITH RECURSIVE above (oid, name, type) AS (
    SELECT * FROM unnest(%(tables)s::oid[], %(names)s::name[], %(types)s::text[])
     UNION
    SELECT i.inhparent, above.name, above.type
      FROM above
      JOIN pg_inherits i ON i.inhrelid = above.oid
      JOIN pg_attribute a ON (a.attrelid, a.attname) = (i.inhparent, above.name)
), family (root, oid, name, type) AS (
    SELECT above.oid, above.oid, above.name, above.type
      FROM above
      JOIN pg_attribute a ON (a.attrelid, a.attname) = (above.oid, above.name)
     WHERE a.attinhcount = 0
     UNION
    SELECT family.root, i.inhrelid, family.name, family.type
      FROM family
      JOIN pg_inherits i ON i.inhparent = family.oid
)
SELECT f.root,
       f.root::regclass::text AS root_sql,
       f.oid AS table_oid,
       a.attnum AS number,
       quote_ident(f.name) AS sql,
       a.atttypid AS old_type,
       f.type AS new_type,
       CASE WHEN c.relkind NOT IN ('r', 'p') THEN 'not_a_table'
            WHEN c.reloftype <> 0 THEN 'typed_table'
            WHEN a.attinhcount > 1 THEN 'two_parents'
            WHEN EXISTS (SELECT FROM pg_depend
                          WHERE (classid, objid, objsubid) = ('pg_class'::regclass, f.oid, a.attnum)
                            AND refobjid = f.oid AND deptype = 'i') THEN 'partition_key'
            WHEN EXISTS (SELECT FROM pg_depend d JOIN pg_class holder ON holder.oid = d.objid
                          WHERE d.refclassid = 'pg_type'::regclass
                            AND d.refobjid IN (t.oid, t.typarray)
                            AND d.classid = 'pg_class'::regclass AND holder.relkind <> 'v')
            THEN 'row_type' END AS obstacle
  FROM family f
  JOIN pg_class c ON c.oid = f.oid
  JOIN pg_type t ON t.oid = c.reltype
  JOIN pg_attribute a ON (a.attrelid, a.attname) = (f.oid, f.name)
 ORDER BY f.root, f.name, f.oid
