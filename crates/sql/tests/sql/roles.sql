-- Roles, their attributes and their members. Roles outlive a database, so each is dropped at the end.
\verbose
CREATE ROLE r_boss CREATEROLE CREATEDB;
CREATE USER r_ann CONNECTION LIMIT 3 VALID UNTIL '2040-01-01' PASSWORD 'secret';
CREATE GROUP r_staff ROLE r_ann;
CREATE ROLE r_super SUPERUSER NOINHERIT;
CREATE ROLE r_ann;
CREATE ROLE pg_mine;
CREATE ROLE r_bad CONNECTION LIMIT -2;
CREATE ROLE r_bad VALID UNTIL 'soon';
CREATE ROLE r_bad IN ROLE r_nobody;
SELECT rolname, rolsuper, rolinherit, rolcreaterole, rolcreatedb, rolcanlogin, rolconnlimit, rolvaliduntil,
    left(rolpassword, 19) FROM pg_authid WHERE rolname LIKE 'r\_%';
SELECT usename, passwd LIKE 'SCRAM%', valuntil FROM pg_shadow WHERE usename LIKE 'r\_%';
SELECT groname, grolist::regrole[] FROM pg_group WHERE groname LIKE 'r\_%';
ALTER ROLE r_ann PASSWORD '';
\refused
ALTER ROLE r_ann PASSWORD 'md5a3556571e93b0d20722ba62be61e8c2d';
ALTER ROLE postgres NOSUPERUSER;
ALTER ROLE pg_monitor LOGIN;
DROP ROLE pg_monitor;
DROP ROLE postgres;
DROP ROLE CURRENT_USER;
DROP ROLE IF EXISTS r_nobody;
BEGIN; CREATE ROLE r_gone; ALTER ROLE r_ann RENAME TO r_anne; ROLLBACK;
SELECT rolname FROM pg_roles WHERE rolname IN ('r_gone', 'r_ann', 'r_anne');
CREATE VIEW members AS SELECT roleid::regrole::text AS role, member::regrole::text, grantor::regrole::text,
    admin_option, inherit_option, set_option FROM pg_auth_members WHERE member::regrole::text LIKE 'r\_%';

-- An ordinary role.
SET SESSION AUTHORIZATION r_ann;
CREATE ROLE r_bad;
DROP ROLE r_staff;
CREATE DATABASE r_bad;
ALTER ROLE r_ann PASSWORD 'another';
ALTER ROLE r_ann CREATEDB;
ALTER ROLE r_ann SUPERUSER;
ALTER ROLE r_ann VALID UNTIL 'infinity';
ALTER ROLE r_staff PASSWORD 'x';
ALTER ROLE r_super PASSWORD 'x';
ALTER ROLE r_staff RENAME TO r_crew;
ALTER ROLE r_ann RENAME TO r_anne;
ALTER ROLE r_ann SET work_mem = '2MB';
ALTER ROLE r_ann IN DATABASE test_roles SET work_mem = '3MB';
ALTER ROLE r_ann SET deadlock_timeout = 5;
ALTER ROLE r_staff SET work_mem = '2MB';
COMMENT ON ROLE r_staff IS 'x';
GRANT r_boss TO r_ann;
GRANT r_super TO r_ann;
SET ROLE r_boss;
SET ROLE r_staff;
SELECT current_user, session_user;
SELECT role_name FROM information_schema.enabled_roles;
RESET ROLE;
SELECT * FROM information_schema.applicable_roles;
RESET SESSION AUTHORIZATION;
ALTER ROLE r_ann SET deadlock_timeout = 5;
SET ROLE r_ann;
ALTER ROLE r_ann RESET deadlock_timeout;
ALTER ROLE r_ann RESET ALL;
RESET ROLE;
SELECT setdatabase <> 0, setconfig FROM pg_db_role_setting WHERE setrole = 'r_ann'::regrole;

-- CREATEROLE reaches only the roles that it administers, and gives only the attributes that it has.
SET SESSION AUTHORIZATION r_boss;
CREATE ROLE r_bad SUPERUSER;
CREATE ROLE r_bad REPLICATION;
CREATE ROLE r_bad IN ROLE pg_read_server_files;
CREATE ROLE r_hand CREATEDB NOREPLICATION ADMIN r_ann;
ALTER ROLE r_hand LOGIN PASSWORD 'x';
ALTER ROLE r_hand BYPASSRLS;
ALTER ROLE r_hand NOSUPERUSER;
ALTER ROLE r_ann NOLOGIN;
COMMENT ON ROLE r_hand IS 'helps';
COMMENT ON ROLE r_ann IS 'x';
DROP ROLE r_ann;
DROP ROLE r_super;
SET ROLE r_hand;
GRANT r_hand TO r_boss WITH INHERIT FALSE;
SET ROLE r_hand;
RESET ROLE;
CREATE DATABASE r_base OWNER r_ann;
CREATE DATABASE r_base TEMPLATE postgres;
CREATE DATABASE r_base OWNER r_hand;
ALTER DATABASE r_base CONNECTION LIMIT 1;
ALTER DATABASE r_base SET work_mem = 64;
ALTER DATABASE r_base RENAME TO r_other;
DROP DATABASE r_base;
DROP ROLE r_hand;
SET ROLE r_hand;
ALTER DATABASE r_base CONNECTION LIMIT 1;
DROP DATABASE r_base;
RESET SESSION AUTHORIZATION;
TABLE members;

-- Grants rest on their grantors.
GRANT r_staff TO r_ann;
GRANT r_ann TO r_staff;
GRANT r_ann TO r_ann;
GRANT pg_database_owner TO r_ann;
GRANT r_ann TO pg_database_owner;
GRANT r_staff TO r_hand WITH nonsense TRUE;
GRANT r_staff TO r_hand GRANTED BY r_ann;
GRANT r_staff TO r_ann WITH ADMIN OPTION;
GRANT r_staff TO r_hand WITH ADMIN OPTION, SET FALSE GRANTED BY r_ann;
GRANT r_staff TO r_ann WITH ADMIN OPTION GRANTED BY r_hand;
GRANT r_staff TO r_super GRANTED BY r_hand;
SELECT member, kind, pg_has_role(member, 'r_staff', kind) FROM unnest('{r_ann,r_boss,r_hand}'::name[]) member,
    unnest('{member,usage,set,member with admin option}'::text[]) kind;
REVOKE r_staff FROM r_hand;
REVOKE ADMIN OPTION FOR r_staff FROM r_ann;
DROP ROLE r_ann;
TABLE members;
REVOKE ADMIN OPTION FOR r_staff FROM r_ann CASCADE;
REVOKE r_staff FROM r_ann;
TABLE members;

-- What keeps a role from being dropped.
CREATE SCHEMA AUTHORIZATION r_ann CREATE TABLE t (id int PRIMARY KEY);
SET ROLE r_ann;
CREATE TYPE pair AS (a int, b int);
CREATE FUNCTION one() RETURNS int RETURN 1;
GRANT SELECT, UPDATE (id) ON t TO r_hand;
ALTER DEFAULT PRIVILEGES IN SCHEMA r_ann GRANT SELECT ON TABLES TO r_staff;
DROP OWNED BY r_boss;
REASSIGN OWNED BY r_ann TO r_boss;
RESET ROLE;
DROP ROLE r_staff;
DROP ROLE r_hand;
DROP OWNED BY r_staff, r_hand;
DROP OWNED BY postgres;
SELECT relacl, attacl FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE relname = 't' AND attnum = 1;
REASSIGN OWNED BY r_ann TO r_hand;
SELECT relname, relowner::regrole, relacl FROM pg_class WHERE relnamespace = 'r_ann'::regnamespace;
DROP ROLE r_ann, r_staff;
DROP OWNED BY r_hand;
SELECT count(*) FROM pg_namespace WHERE nspname = 'r_ann';

-- A role cannot go while another transaction gives it something.
CREATE TABLE given (n int);
BEGIN;
GRANT SELECT ON given TO r_hand;
\on other
\blocks
DROP ROLE r_hand;
\on main
COMMIT;
\on other
\resume
\on main
DROP TABLE given;
DROP ROLE r_hand, r_boss, r_super;
SELECT count(*) FROM pg_roles WHERE rolname LIKE 'r\_%';
