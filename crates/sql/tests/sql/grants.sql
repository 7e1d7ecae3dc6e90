-- What GRANT and REVOKE do to the lists, and the functions and views that show them.
\verbose
CREATE ROLE g_ann;
CREATE ROLE g_bob;
CREATE ROLE "g_Cy x";
CREATE TABLE t (id serial PRIMARY KEY, a int, b int);
CREATE TYPE mood AS ENUM ('ok');
CREATE TYPE pair AS (a int, b int);
CREATE FUNCTION f() RETURNS int RETURN 1;
CREATE VIEW lists AS SELECT relacl::text, array(SELECT attacl::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
    ORDER BY attnum) FROM pg_class c WHERE relname = 't';
GRANT SELECT ON lists TO PUBLIC;
GRANT EXECUTE ON t TO g_ann;
GRANT USAGE ON t TO g_ann;
GRANT nonsense ON t TO g_ann;
GRANT DELETE (a) ON t TO g_ann;
GRANT SELECT (nope) ON t TO g_ann;
GRANT SELECT ON t_pkey TO g_ann;
GRANT SELECT ON pair TO g_ann;
GRANT SELECT ON SEQUENCE t TO g_ann;
GRANT INSERT ON SEQUENCE t_id_seq TO g_ann;
GRANT INSERT, USAGE ON t_id_seq TO g_ann;
GRANT SELECT ON SCHEMA public TO g_ann;
GRANT USAGE (a) ON SCHEMA public TO g_ann;
GRANT TEMP ON FUNCTION f TO g_ann;
GRANT USAGE ON TYPE _mood TO g_ann;
GRANT USAGE ON DOMAIN mood TO g_ann;
GRANT SELECT ON t TO g_nobody;
GRANT SELECT ON t TO PUBLIC WITH GRANT OPTION;
GRANT SELECT ON t TO g_ann GRANTED BY g_bob;
\refused
GRANT SELECT ON pg_authid TO g_ann;
\refused
GRANT EXECUTE ON FUNCTION pg_reload_conf() TO g_ann;
TABLE lists;

-- Grant options, and what rests on them.
GRANT SELECT, UPDATE (a) ON t TO g_ann WITH GRANT OPTION;
GRANT INSERT ON t TO g_ann;
SET ROLE g_bob;
GRANT SELECT ON t TO g_bob;
SET ROLE g_ann;
GRANT SELECT, INSERT ON t TO g_bob WITH GRANT OPTION;
GRANT DELETE ON t TO g_bob;
REVOKE DELETE ON t FROM g_bob;
GRANT ALL (a) ON t TO g_bob;
GRANT UPDATE (b) ON t TO g_bob;
SET ROLE g_bob;
GRANT SELECT ON t TO g_ann WITH GRANT OPTION;
GRANT SELECT ON t TO "g_Cy x";
SELECT grantor, grantee, privilege_type, is_grantable FROM information_schema.table_privileges WHERE table_name = 't';
RESET ROLE;
TABLE lists;
SELECT grantor::regrole, grantee::regrole, privilege_type, is_grantable FROM pg_class, aclexplode(relacl) WHERE relname = 't';
SELECT grantor, grantee, column_name, privilege_type, is_grantable FROM information_schema.column_privileges
    WHERE table_name = 't' AND privilege_type = 'UPDATE';
SELECT role, has_table_privilege(role, 't', 'insert, delete') AS adds, has_table_privilege(role, 't', 'select with grant option') AS grants,
    has_any_column_privilege(role, 't', 'update') AS some, has_column_privilege(role, 't', 'b', 'update') AS b,
    has_column_privilege(role, 't', 'ctid', 'select') AS ctid, has_sequence_privilege(role, 't_id_seq', 'usage') AS seq,
    has_function_privilege(role, 'f()', 'execute') AS f, has_schema_privilege(role, 'public', 'create') AS schema,
    has_database_privilege(role, current_database(), 'temp') AS temp, has_type_privilege(role, 'mood[]', 'usage') AS type
    FROM unnest('{g_ann,g_bob,public,postgres}'::name[]) role;
SELECT has_sequence_privilege('t', 'usage');
REVOKE GRANT OPTION FOR SELECT ON t FROM g_ann;
REVOKE SELECT ON t FROM g_ann CASCADE;
REVOKE UPDATE ON t FROM g_ann CASCADE;
REVOKE ALL (a) ON t FROM g_ann CASCADE;
SELECT relacl FROM lists;

-- A new owner takes the old one's place.
GRANT SELECT (b) ON t TO g_bob;
ALTER TABLE t OWNER TO g_ann;
SELECT relname, relowner::regrole, relacl FROM pg_class WHERE relname LIKE 't\_%' OR relname = 't';
SELECT attacl FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'b';
REVOKE ALL ON FUNCTION f FROM PUBLIC;
GRANT ALL ON ALL FUNCTIONS IN SCHEMA public TO g_bob;
GRANT ALL ON TYPE mood TO g_bob;
GRANT CREATE ON DATABASE test_grants TO g_bob;
GRANT CREATE ON SCHEMA public TO g_ann;
GRANT DELETE ON ALL TABLES IN SCHEMA public TO g_bob;
SELECT proacl FROM pg_proc WHERE proname = 'f' UNION ALL SELECT typacl FROM pg_type WHERE typname = 'mood'
    UNION ALL SELECT datacl FROM pg_database WHERE datname = current_database()
    UNION ALL SELECT nspacl FROM pg_namespace WHERE nspname = 'public' UNION ALL SELECT relacl FROM pg_class WHERE relname = 't';
SELECT grantee, privilege_type, is_grantable FROM information_schema.routine_privileges WHERE routine_name = 'f';

-- Default privileges.
ALTER DEFAULT PRIVILEGES GRANT SELECT (a) ON TABLES TO g_bob;
ALTER DEFAULT PRIVILEGES GRANT USAGE ON TABLES TO g_bob;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT USAGE ON SCHEMAS TO g_bob;
SET ROLE g_ann;
ALTER DEFAULT PRIVILEGES FOR ROLE g_bob GRANT SELECT ON TABLES TO g_ann;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO g_bob;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT INSERT ON TABLES TO g_bob, PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT USAGE ON SEQUENCES TO g_bob WITH GRANT OPTION;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
ALTER DEFAULT PRIVILEGES REVOKE USAGE ON TYPES FROM PUBLIC;
CREATE TABLE new (id serial PRIMARY KEY);
CREATE TYPE new_pair AS (a int);
CREATE FUNCTION new() RETURNS int RETURN 1;
SELECT relname, relacl FROM pg_class WHERE relname LIKE 'new%' UNION ALL SELECT proname, proacl FROM pg_proc WHERE proname = 'new'
    UNION ALL SELECT typname, typacl FROM pg_type WHERE typname LIKE '%new%';
ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO PUBLIC;
SELECT defaclrole::regrole, defaclnamespace::regnamespace, defaclobjtype, defaclacl FROM pg_default_acl;
RESET ROLE;
DROP OWNED BY g_bob;
SELECT defaclobjtype, defaclacl FROM pg_default_acl;
DROP OWNED BY g_ann, "g_Cy x";
SELECT count(*) FROM pg_default_acl;
DROP ROLE g_ann, g_bob, "g_Cy x";
