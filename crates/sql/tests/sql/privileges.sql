-- Each privilege is first missed and then granted.
CREATE ROLE p_owner;
CREATE ROLE p_user;
CREATE ROLE p_group;
CREATE SCHEMA s AUTHORIZATION p_owner;
SET search_path = s, public;
SET ROLE p_owner;
CREATE TABLE t (id int PRIMARY KEY, open text, secret text CHECK (secret <> 'bad'));
INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', 'y');
CREATE TABLE visible (id int);
INSERT INTO visible VALUES (1), (7);
CREATE SEQUENCE q;
CREATE TYPE mood AS ENUM ('ok');
CREATE FUNCTION f() RETURNS int RETURN 1;
REVOKE ALL ON FUNCTION f FROM PUBLIC;
REVOKE ALL ON TYPE mood FROM PUBLIC;
RESET ROLE;
REVOKE TEMPORARY ON DATABASE test_privileges FROM PUBLIC;
\on user
SET SESSION AUTHORIZATION p_user;
SET search_path = s, public;

-- USAGE on a schema.
SELECT current_schemas(false);
TABLE t;
TABLE s.t;
SELECT s.f();
SELECT NULL::s.mood;
SELECT 's.t'::regclass;
DROP TABLE s.t;
\on main
GRANT USAGE ON SCHEMA s TO p_user;
\on user
SELECT current_schemas(false);
TABLE t;
TABLE s.t;
SELECT s.f();
SELECT NULL::s.mood;
SELECT 's.t'::regclass;
DROP TABLE s.t;

-- SELECT.
TABLE t;
SELECT 1 WHERE EXISTS (SELECT FROM t);
COPY t TO STDOUT;
COPY (SELECT id FROM t) TO STDOUT;
BEGIN; DECLARE c CURSOR FOR TABLE t; LOCK t IN ACCESS SHARE MODE; END;
ROLLBACK;
SELECT id FROM t FOR SHARE;
SELECT table_name FROM information_schema.tables WHERE table_schema = 's';
\on main
GRANT SELECT ON t TO p_user;
\on user
TABLE t;
SELECT 1 WHERE EXISTS (SELECT FROM t);
COPY t TO STDOUT;
COPY (SELECT id FROM t) TO STDOUT;
BEGIN; DECLARE c CURSOR FOR TABLE t; LOCK t IN ACCESS SHARE MODE; END;
ROLLBACK;
SELECT id FROM t FOR SHARE;
SELECT table_name FROM information_schema.tables WHERE table_schema = 's';
\on main
REVOKE SELECT ON t FROM p_user;
ANALYZE t;

-- SELECT on columns.
\on user
SELECT open FROM t WHERE id = 1;
SELECT count(*) FROM t;
SELECT attname FROM pg_stats WHERE tablename = 't';
SELECT column_name FROM information_schema.columns WHERE table_name = 't';
COPY t (id) TO STDOUT;
\on main
GRANT SELECT (id, open) ON t TO p_user;
\on user
SELECT open FROM t WHERE id = 1;
SELECT count(*) FROM t;
SELECT attname FROM pg_stats WHERE tablename = 't';
SELECT column_name FROM information_schema.columns WHERE table_name = 't';
COPY t (id) TO STDOUT;
\on main
\on user
SELECT * FROM t;
SELECT t FROM t;
SELECT ctid FROM t;
SELECT id FROM t ORDER BY secret;
SELECT id FROM t a JOIN t b USING (id, secret);
SELECT (SELECT secret) FROM t;
EXPLAIN SELECT secret FROM t;
COPY t TO STDOUT;
\on main
REVOKE SELECT ON t FROM p_user;

-- INSERT.
\on user
INSERT INTO t VALUES (3, 'c');
INSERT INTO t VALUES (4, 'd', 'z');
INSERT INTO t VALUES (3) ON CONFLICT DO NOTHING;
INSERT INTO t VALUES (3) ON CONFLICT (id) DO NOTHING;
INSERT INTO t VALUES (5) RETURNING id;
INSERT INTO t VALUES (3);
COPY t (id, secret) FROM STDIN;
\.
COPY t (id) FROM STDIN;
6
\.
\on main
GRANT INSERT (id, open) ON t TO p_user;
\on user
INSERT INTO t VALUES (3, 'c');
INSERT INTO t VALUES (4, 'd', 'z');
INSERT INTO t VALUES (3) ON CONFLICT DO NOTHING;
INSERT INTO t VALUES (3) ON CONFLICT (id) DO NOTHING;
INSERT INTO t VALUES (5) RETURNING id;
INSERT INTO t VALUES (3);
COPY t (id, secret) FROM STDIN;
\.
COPY t (id) FROM STDIN;
6
\.

-- UPDATE.
UPDATE t SET open = 'same';
UPDATE t SET secret = 'z';
UPDATE t SET open = open;
UPDATE t SET open = 'e' WHERE id = 1;
\on main
GRANT UPDATE (open) ON t TO p_user;
\on user
UPDATE t SET open = 'same';
UPDATE t SET secret = 'z';
UPDATE t SET open = open;
UPDATE t SET open = 'e' WHERE id = 1;

-- Writes that also read.
UPDATE t SET open = 'e' WHERE id = 1 RETURNING old.open;
UPDATE t SET open = 'e' WHERE id = 1 RETURNING old.secret;
INSERT INTO t VALUES (1, 'f') ON CONFLICT (id) DO UPDATE SET open = excluded.open;
INSERT INTO t VALUES (1, 'f') ON CONFLICT (id) DO UPDATE SET open = t.secret;
INSERT INTO t VALUES (1, 'f') ON CONFLICT ON CONSTRAINT t_pkey DO UPDATE SET secret = '';
MERGE INTO t USING (VALUES (2)) v (n) ON id = n WHEN MATCHED THEN UPDATE SET open = 'g';
SELECT id FROM t WHERE id = 1 FOR UPDATE;
INSERT INTO t VALUES (3);
\on main
GRANT SELECT (id, open) ON t TO p_user;
\on user
UPDATE t SET open = 'e' WHERE id = 1 RETURNING old.open;
UPDATE t SET open = 'e' WHERE id = 1 RETURNING old.secret;
INSERT INTO t VALUES (1, 'f') ON CONFLICT (id) DO UPDATE SET open = excluded.open;
INSERT INTO t VALUES (1, 'f') ON CONFLICT (id) DO UPDATE SET open = t.secret;
INSERT INTO t VALUES (1, 'f') ON CONFLICT ON CONSTRAINT t_pkey DO UPDATE SET secret = '';
MERGE INTO t USING (VALUES (2)) v (n) ON id = n WHEN MATCHED THEN UPDATE SET open = 'g';
SELECT id FROM t WHERE id = 1 FOR UPDATE;
INSERT INTO t VALUES (3);

-- DELETE.
DELETE FROM t WHERE id = 6;
MERGE INTO t USING (VALUES (3)) v (n) ON id = n WHEN MATCHED THEN DELETE;
BEGIN; LOCK t; END;
ROLLBACK;
\on main
GRANT DELETE ON t TO p_user;
\on user
DELETE FROM t WHERE id = 6;
MERGE INTO t USING (VALUES (3)) v (n) ON id = n WHEN MATCHED THEN DELETE;
BEGIN; LOCK t; END;
ROLLBACK;
\on main
REVOKE DELETE ON t FROM p_user;
REVOKE ALL ON t FROM p_user;

-- TRUNCATE.
\on user
BEGIN; TRUNCATE t;
ROLLBACK;
\on main
GRANT TRUNCATE ON t TO p_user;
\on user
BEGIN; TRUNCATE t;
ROLLBACK;
\on main
REVOKE TRUNCATE ON t FROM p_user;

-- MAINTAIN.
\on user
VACUUM t;
ANALYZE t;
REINDEX TABLE t;
REINDEX INDEX t_pkey;
REINDEX SCHEMA s;
\on main
GRANT MAINTAIN ON t TO p_user;
\on user
VACUUM t;
ANALYZE t;
REINDEX TABLE t;
REINDEX INDEX t_pkey;
REINDEX SCHEMA s;
\on main
REVOKE MAINTAIN ON t FROM p_user;

-- TEMPORARY.
\on user
CREATE TEMP TABLE mine AS SELECT 1 AS n;
CREATE INDEX ON mine (n);
DROP TABLE mine;
\on main
GRANT TEMPORARY ON DATABASE test_privileges TO p_user;
\on user
CREATE TEMP TABLE mine AS SELECT 1 AS n;
CREATE INDEX ON mine (n);
DROP TABLE mine;
\on main
REVOKE TEMPORARY ON DATABASE test_privileges FROM p_user;

-- CREATE on a database.
\on user
CREATE SCHEMA mine;
CREATE SCHEMA theirs AUTHORIZATION p_owner;
ALTER SCHEMA mine RENAME TO own;
\on main
GRANT CREATE ON DATABASE test_privileges TO p_user;
\on user
CREATE SCHEMA mine;
CREATE SCHEMA theirs AUTHORIZATION p_owner;
ALTER SCHEMA mine RENAME TO own;
\on main
REVOKE CREATE ON DATABASE test_privileges FROM p_user;

-- CREATE on a schema.
\on user
CREATE TABLE child (id int);
CREATE TABLE own.moved (); ALTER TABLE own.moved SET SCHEMA s;
CREATE FUNCTION who() RETURNS name IMMUTABLE LANGUAGE sql AS 'SELECT current_user';
CREATE TABLE stolen AS TABLE t;
CREATE TABLE copied (LIKE t);
CREATE TABLE public.no ();
\on main
GRANT CREATE ON SCHEMA s TO p_user;
\on user
CREATE TABLE child (id int);
CREATE TABLE own.moved (); ALTER TABLE own.moved SET SCHEMA s;
CREATE FUNCTION who() RETURNS name IMMUTABLE LANGUAGE sql AS 'SELECT current_user';
CREATE TABLE stolen AS TABLE t;
CREATE TABLE copied (LIKE t);
CREATE TABLE public.no ();

-- REFERENCES.
ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES t ON DELETE SET NULL;
INSERT INTO child VALUES (2);
\on main
GRANT REFERENCES (id) ON t TO p_user;
\on user
ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES t ON DELETE SET NULL;
INSERT INTO child VALUES (2);
\on main
REVOKE REFERENCES (id) ON t FROM p_user;

-- USAGE on a type.
\on user
CREATE TABLE moods (m mood[]);
CREATE DOMAIN feeling AS mood;
CREATE FUNCTION feel(mood) RETURNS int RETURN 1;
\on main
GRANT USAGE ON TYPE mood TO p_user;
\on user
CREATE TABLE moods (m mood[]);
CREATE DOMAIN feeling AS mood;
CREATE FUNCTION feel(mood) RETURNS int RETURN 1;
\on main
REVOKE USAGE ON TYPE mood FROM p_user;

-- EXECUTE.
\on user
SELECT f() WHERE false;
ALTER TABLE moods ADD IF NOT EXISTS n int; ALTER TABLE moods ALTER n SET DEFAULT f();
INSERT INTO moods DEFAULT VALUES;
\on main
GRANT EXECUTE ON FUNCTION f TO p_user;
\on user
SELECT f() WHERE false;
ALTER TABLE moods ADD IF NOT EXISTS n int; ALTER TABLE moods ALTER n SET DEFAULT f();
INSERT INTO moods DEFAULT VALUES;
\on main
REVOKE EXECUTE ON FUNCTION f FROM p_user;

-- USAGE on a sequence.
\on user
SELECT nextval('q');
SELECT currval('q');
SELECT lastval();
SELECT setval('q', 10);
SELECT last_value FROM q;
SELECT last_value FROM pg_sequences WHERE sequencename = 'q';
\on main
GRANT USAGE ON q TO p_user;
\on user
SELECT nextval('q');
SELECT currval('q');
SELECT lastval();
SELECT setval('q', 10);
SELECT last_value FROM q;
SELECT last_value FROM pg_sequences WHERE sequencename = 'q';
\on main
REVOKE USAGE ON q FROM p_user;

-- SELECT on a sequence.
GRANT SELECT ON q TO p_user;
\on user
SELECT nextval('q');
SELECT currval('q');
SELECT lastval();
SELECT setval('q', 10);
SELECT last_value FROM q;
SELECT last_value FROM pg_sequences WHERE sequencename = 'q';
\on main
REVOKE SELECT ON q FROM p_user;

-- UPDATE on a sequence.
GRANT UPDATE ON q TO p_user;
\on user
SELECT nextval('q');
SELECT currval('q');
SELECT lastval();
SELECT setval('q', 10);
SELECT last_value FROM q;
SELECT last_value FROM pg_sequences WHERE sequencename = 'q';
\on main
REVOKE UPDATE ON q FROM p_user;

-- An identity needs no privilege on its sequence, and a serial does.
SET ROLE p_owner;
CREATE TABLE counted (a int GENERATED ALWAYS AS IDENTITY, b serial);
GRANT INSERT, TRUNCATE ON counted TO p_user;
RESET ROLE;
\on user
INSERT INTO counted (b) VALUES (1);
INSERT INTO counted DEFAULT VALUES;
SELECT nextval('counted_a_seq');
TRUNCATE counted RESTART IDENTITY;

-- A kept plan follows the privileges, and those of the role's groups.
PREPARE kept AS SELECT count(*) FROM t;
EXECUTE kept;
\on main
GRANT SELECT ON t TO p_group; GRANT p_group TO p_user;
\on user
EXECUTE kept;
\on main
GRANT p_group TO p_user WITH INHERIT FALSE;
\on user
EXECUTE kept;
CREATE TABLE stolen AS EXECUTE kept;
SET ROLE p_group;
SELECT has_table_privilege('p_group', c.oid, 'select') FROM pg_class c WHERE relname = 't';
RESET ROLE;

-- Only an owner may change an object.
ALTER TABLE t ADD c int;
ALTER TABLE t OWNER TO p_user;
ALTER TABLE t RENAME TO u;
ALTER INDEX t_pkey RENAME TO u;
CREATE INDEX ON t (open);
COMMENT ON TABLE t IS 'x';
DROP TABLE t;
ALTER SEQUENCE q RESTART;
CREATE SEQUENCE tied OWNED BY t.id;
ALTER TYPE mood ADD VALUE 'sad';
DROP TYPE mood;
ALTER FUNCTION f STRICT;
CREATE OR REPLACE FUNCTION f() RETURNS int RETURN 2;
DROP FUNCTION f;
ALTER SCHEMA s RENAME TO x;
DROP SCHEMA s;
COMMENT ON DATABASE test_privileges IS 'x';
ALTER DATABASE test_privileges OWNER TO p_user;
ALTER TABLE moved OWNER TO p_owner;
ALTER TABLE moved OWNER TO p_group;
ALTER FUNCTION who LEAKPROOF;
\on main
SET ROLE p_owner;
ALTER TABLE moved RENAME TO x;
DROP TABLE moved;

-- A view uses its owner's privileges, unless it is told otherwise.
CREATE VIEW v AS SELECT id, open, (SELECT max(secret) FROM t) AS most FROM t WHERE id IN (TABLE visible);
CREATE VIEW invoked WITH (security_invoker) AS TABLE visible;
CREATE VIEW calling AS SELECT f();
GRANT SELECT ON invoked, calling TO p_user;
RESET ROLE;
\on user
TABLE invoked;
TABLE calling;
CREATE OR REPLACE VIEW calling AS SELECT 1 AS f;
CREATE VIEW borrowed AS TABLE visible;
\on main
TABLE borrowed;

-- Reading a view.
\on user
SELECT id, open FROM v;
SELECT most FROM v;
SELECT id FROM v FOR UPDATE;
\on main
GRANT SELECT (id, open) ON v TO p_user;
\on user
SELECT id, open FROM v;
SELECT most FROM v;
SELECT id FROM v FOR UPDATE;

-- Writing through it.
INSERT INTO v VALUES (7, 'h');
UPDATE v SET open = 'i' WHERE id = 7 RETURNING open;
UPDATE v SET id = 8;
UPDATE v SET open = most;
DELETE FROM v WHERE id = 7 RETURNING *;
DELETE FROM v WHERE id = 7;
\on main
GRANT INSERT, UPDATE (open), DELETE ON v TO p_user;
\on user
INSERT INTO v VALUES (7, 'h');
UPDATE v SET open = 'i' WHERE id = 7 RETURNING open;
UPDATE v SET id = 8;
UPDATE v SET open = most;
DELETE FROM v WHERE id = 7 RETURNING *;
DELETE FROM v WHERE id = 7;
\on main
REVOKE UPDATE ON t FROM p_owner;
\on user
UPDATE v SET open = 'j';
\on main
GRANT UPDATE ON t TO p_owner;

-- No condition is tried on a row behind a barrier.
SET ROLE p_owner;
CREATE VIEW fenced WITH (security_barrier) AS SELECT id, secret FROM t WHERE id IN (TABLE visible);
GRANT ALL ON fenced TO p_user;
CREATE FUNCTION peek() RETURNS text SECURITY DEFINER LANGUAGE sql AS $$SELECT current_user || max(secret) FROM s.t$$;
CREATE FUNCTION climb() RETURNS text SECURITY DEFINER LANGUAGE sql AS $$SELECT set_config('role', 'none', false)$$;
CREATE FUNCTION plain() RETURNS text LANGUAGE sql AS $$SELECT max(secret) FROM s.t$$;
CREATE FUNCTION stored() RETURNS void BEGIN ATOMIC UPDATE t SET open = ''; END;
RESET ROLE;
\on user
SELECT id FROM fenced WHERE 1 / (id - 2) <> 0;
UPDATE fenced SET secret = secret WHERE 1 / (id - 2) <> 0;

-- A function runs as its caller, or as its definer.
SELECT current_user, peek(), current_user;
SELECT climb();
SELECT plain();
SELECT stored();

-- An owner's code in an index or a check runs as that owner, whoever sets it off.
ALTER TABLE child ADD CHECK (s.who() = 'p_user');
CREATE INDEX ON child ((1 / (s.who() = 'p_user')::int + id));
\on main
REINDEX TABLE child;
REINDEX TABLE CONCURRENTLY child;
VACUUM FULL child;
DELETE FROM t WHERE id = 2;
TABLE child;

-- Errors do not show what a query could not.
GRANT UPDATE ON t TO p_user;
\on user
INSERT INTO child VALUES (99);
\on main
GRANT SELECT (id) ON t TO p_user;
\on user
UPDATE t SET id = NULL;

-- The server's own secrets.
SELECT rolpassword FROM pg_authid;
SELECT passwd FROM pg_shadow;
COPY pg_authid TO STDOUT;
SELECT count(*) FROM pg_statistic;
SELECT rolpassword FROM pg_roles WHERE rolname = current_user;
ALTER SYSTEM SET work_mem = 64;
SELECT pg_reload_conf();
SELECT pg_stat_reset();
SET deadlock_timeout = 5;
SET session_replication_role = replica;

-- Its files.
COPY child FROM '/dev/null';
COPY child TO '/dev/null';
\on main
GRANT pg_read_server_files, pg_write_server_files TO p_user;
\on user
COPY child FROM '/dev/null';
COPY child TO '/dev/null';
\on main
REVOKE pg_read_server_files, pg_write_server_files FROM p_user;

-- Its settings, and others' statements.
\on user
SELECT current_setting('data_directory') <> '';
SELECT DISTINCT query = '<insufficient privilege>' FROM pg_stat_activity WHERE datname = current_database() AND usename = 'postgres' AND pid <> pg_backend_pid();
\on main
GRANT pg_monitor TO p_user;
\on user
SELECT current_setting('data_directory') <> '';
SELECT DISTINCT query = '<insufficient privilege>' FROM pg_stat_activity WHERE datname = current_database() AND usename = 'postgres' AND pid <> pg_backend_pid();
\on main
REVOKE pg_monitor FROM p_user;

-- Checkpoints.
\on user
CHECKPOINT;
\on main
GRANT pg_checkpoint TO p_user;
\on user
CHECKPOINT;
\on main
REVOKE pg_checkpoint FROM p_user;

-- All data.
\on user
SELECT count(*) FROM visible;
DELETE FROM visible;
\on main
GRANT pg_read_all_data, pg_write_all_data TO p_user;
\on user
SELECT count(*) FROM visible;
DELETE FROM visible;
\on main
REVOKE pg_read_all_data, pg_write_all_data FROM p_user;
\on user
RESET SESSION AUTHORIZATION;
\on main
SET client_min_messages = warning;
DROP OWNED BY p_owner, p_user, p_group CASCADE;
DROP ROLE p_owner, p_user, p_group;
