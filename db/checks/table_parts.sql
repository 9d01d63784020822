-- What the given tables consist of, by name, so that a copy can be held against its source.
WITH given AS (
    SELECT oid, oid::regclass::text AS name FROM pg_class WHERE oid = ANY (%(tables)s::oid[])
)
SELECT format('the column %%s.%%I', name, attname) AS part
  FROM given JOIN pg_attribute ON attrelid = given.oid
 WHERE attnum > 0 AND NOT attisdropped
UNION
SELECT format('the index %%s', indexrelid::regclass)
  FROM given JOIN pg_index ON indrelid = given.oid
 WHERE indisvalid
UNION
SELECT format('the constraint %%I on %%s', conname, name)
  FROM given JOIN pg_constraint ON conrelid = given.oid
 -- Those that the server derives get their names anew, and only newer servers list NOT NULL.
 WHERE conparentid = 0 AND contype <> 'n'
UNION
SELECT format('the trigger %%I on %%s', tgname, name)
  FROM given JOIN pg_trigger ON tgrelid = given.oid
 WHERE NOT tgisinternal
UNION
SELECT format('the policy %%I on %%s', polname, name)
  FROM given JOIN pg_policy ON polrelid = given.oid
