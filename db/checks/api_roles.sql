-- The roles through which Supabase's API roles get privileges: those two, PUBLIC, and the groups
-- that they inherit from. A group that can log in is somebody's own role, and is left alone.
-- `heirs` are the team's roles that inherit from one, and so would lose what it loses.
WITH api AS (
    SELECT oid, rolsuper FROM pg_roles WHERE rolname IN ('anon', 'authenticated')
), sources AS (
    SELECT r.oid, r.oid IN (SELECT oid FROM api) OR NOT r.rolcanlogin AS may_lose
      FROM pg_roles r
     WHERE EXISTS (SELECT FROM api
                    WHERE api.oid = r.oid OR (NOT api.rolsuper AND pg_has_role(api.oid, r.oid, 'USAGE')))
     UNION ALL
    SELECT 0, true WHERE EXISTS (SELECT FROM api)
), team AS (
    SELECT r.oid
      FROM pg_roles r
     WHERE NOT r.rolsuper
       AND r.rolname !~ '^pg_'
       AND r.oid NOT IN (SELECT oid FROM sources)
       -- Whatever the API can switch to serves the public too, but for its secret service role.
       AND (r.rolbypassrls
            OR NOT EXISTS (SELECT FROM pg_roles gate
                            WHERE gate.rolname = 'authenticator' AND NOT gate.rolsuper
                              AND pg_has_role(gate.oid, r.oid, 'MEMBER')))
), inheriting AS (
    SELECT sources.oid AS source, team.oid
      FROM sources
      JOIN team ON CASE sources.oid WHEN 0 THEN true ELSE pg_has_role(team.oid, sources.oid, 'USAGE') END
)
SELECT CASE s.oid WHEN 0 THEN 'PUBLIC' ELSE s.oid::regrole::text END AS sql,
       s.oid IN (SELECT oid FROM api) AS is_api,
       ARRAY(SELECT heir::regrole::text
               FROM (SELECT oid FROM inheriting WHERE source = s.oid
                     EXCEPT
                     -- A member of another heir goes on inheriting from that.
                     SELECT member FROM pg_auth_members
                      WHERE roleid IN (SELECT oid FROM inheriting WHERE source = s.oid)
                        AND pg_has_role(member, roleid, 'USAGE')) AS direct (heir)
              ORDER BY 1) AS heirs
  FROM sources s
 WHERE s.may_lose
 ORDER BY 1
