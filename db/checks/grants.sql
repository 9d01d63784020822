-- Who holds what on the given tables, views and sequences, and on their columns, less the owner.
SELECT c.oid,
       format('%%s %%I.%%I', CASE c.relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END,
              n.nspname, c.relname) AS object,
       c.relowner::regrole::text AS owner,
       g.grantor::regrole::text AS grantor,
       CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END AS grantee,
       g.privilege_type AS privilege,
       lists.column_sql,
       g.is_grantable
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
 CROSS JOIN LATERAL (SELECT NULL, c.relacl
                      UNION ALL
                     SELECT quote_ident(attname), attacl
                       FROM pg_attribute
                      WHERE attrelid = c.oid AND attacl IS NOT NULL AND NOT attisdropped)
       AS lists (column_sql, acl)
 CROSS JOIN aclexplode(lists.acl) g
 WHERE c.oid = ANY (%(objects)s::oid[])
   AND g.grantee <> c.relowner
