-- All that it takes to make the given views again as they are.
SELECT c.oid,
       c.oid::regclass::text AS sql,
       pg_get_viewdef(c.oid) AS definition,
       array_to_string(c.reloptions, ', ') AS options,
       c.relowner::regrole::text AS owner,
       obj_description(c.oid, 'pg_class') AS comment,
       (SELECT json_agg(json_build_object(
                   'sql', quote_ident(a.attname), 'comment', col_description(c.oid, a.attnum),
                   'default', pg_get_expr(f.adbin, c.oid)) ORDER BY a.attnum)
          FROM pg_attribute a
          LEFT JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
         WHERE a.attrelid = c.oid AND a.attnum > 0) AS columns,
       EXISTS (SELECT FROM (SELECT c.relacl
                             UNION ALL
                            SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) AS lists (acl),
                           aclexplode(lists.acl) g
                WHERE g.grantor <> c.relowner) AS has_passed_on_grants,
       c.relpersistence = 't'
           OR EXISTS (SELECT FROM pg_seclabel
                       WHERE (classoid, objoid) = ('pg_class'::regclass, c.oid))
           OR EXISTS (SELECT FROM pg_depend
                       WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e'))
           AS is_special,
       -- No function takes a bigint in the place of an integer unless it was made to.
       (SELECT min(p.oid::regprocedure::text)
          FROM pg_rewrite r
          JOIN pg_depend d ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
          JOIN pg_proc p ON d.refclassid = 'pg_proc'::regclass AND p.oid = d.refobjid
         WHERE r.ev_class = c.oid AND p.proargtypes::oid[] && %(old_types)s::oid[]) AS bound_function
  FROM pg_class c
 WHERE c.oid = ANY (%(views)s::oid[])
