-- The same for the oldest tables of this database, the system's too. VACUUM reaches a TOAST table
-- through its owner, so that is listed in its place.
SELECT c.oid::regclass::text AS sql,
       c.relpersistence = 't' AS is_temporary,
       x.transactions,
       x.multixacts,
       age(toast.relfrozenxid) > age(c.relfrozenxid) AS is_in_toast
  FROM pg_class c
  LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
 CROSS JOIN LATERAL (
       SELECT greatest(age(c.relfrozenxid), age(toast.relfrozenxid)) AS transactions,
              greatest(mxid_age(c.relminmxid), mxid_age(toast.relminmxid)) AS multixacts) x
 WHERE c.relkind IN ('r', 'm')
   AND c.relfrozenxid <> '0'::xid
   AND greatest(x.transactions, x.multixacts) >= %(age)s
 ORDER BY greatest(x.transactions, x.multixacts) DESC, c.relpages DESC
