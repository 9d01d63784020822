-- The given tables with all that their rows need: their partitions and heirs, and the tables that
-- their foreign keys refer to.
WITH RECURSIVE needs (oid, needed) AS (
    SELECT inhparent, inhrelid FROM pg_inherits
    UNION ALL
    SELECT conrelid, confrelid FROM pg_constraint WHERE contype = 'f'
), copied (oid) AS (
    SELECT unnest(%(tables)s::oid[])
    UNION
    SELECT needed FROM copied JOIN needs USING (oid)
)
SELECT oid FROM copied
