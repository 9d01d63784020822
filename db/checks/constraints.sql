-- Foreign keys, checks and unproven NOT NULLs. From pg_constraint, since information_schema hides
-- them from a role that may only read. A partition's copies of its parent's are left out.
SELECT quote_ident(conname) AS sql,
       conrelid AS table_oid,
       contype AS kind,
       convalidated AS is_validated,
       connoinherit AS is_own,
       conkey AS keys,
       confrelid AS parent_oid,
       confdeltype AS on_delete,
       confupdtype AS on_update,
       condeferred AS is_deferred,
       confkey AS parent_keys,
       -- The key's own equality: a bare = may be another, as for citext off the search path.
       ARRAY(SELECT format('OPERATOR(%%s.%%s)', oprnamespace::regnamespace, oprname)
               FROM unnest(conpfeqop) WITH ORDINALITY AS used (oid, place)
               JOIN pg_operator USING (oid)
              ORDER BY place) AS operators,
       (to_jsonb(pg_constraint) ->> 'conperiod')::boolean IS TRUE AS is_temporal,
       CASE WHEN contype = 'c' AND conrelid <> ALL (%(locked)s::oid[])
            THEN pg_get_expr(conbin, conrelid) END AS expression,
       CASE WHEN contype = 'f' THEN pg_get_constraintdef(oid) END AS definition
  FROM pg_constraint
 WHERE conrelid = ANY (%(tables)s::oid[])
   AND conparentid = 0
   AND (contype = 'f' OR (conislocal AND (contype = 'c' OR (contype = 'n' AND NOT convalidated))))
 ORDER BY conrelid, conname
