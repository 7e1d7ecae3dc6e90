CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT n * 2';
CREATE FUNCTION twice(t text, sep text DEFAULT '-') RETURNS text RETURN t || sep || t;
SELECT twice(4), twice('a'::text);
CREATE FUNCTION twice(int) RETURNS int RETURN 1;
CREATE OR REPLACE FUNCTION twice(n int) RETURNS bigint RETURN 1;
CREATE OR REPLACE FUNCTION twice(m int) RETURNS int RETURN 1;
CREATE OR REPLACE FUNCTION twice(n int) RETURNS int IMMUTABLE RETURN n + n;
CREATE FUNCTION bad() RETURNS int AS 'SELECT 1';
CREATE FUNCTION bad() LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION bad() RETURNS int LANGUAGE nosuch AS '';
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT * FROM nosuch';
CREATE FUNCTION bad(a int DEFAULT 1, b int) RETURNS int RETURN 1;
CREATE FUNCTION bad(a int, a int) RETURNS int RETURN 1;
CREATE FUNCTION bad(OUT a int, OUT b int) RETURNS int RETURN 1;
\refused
CREATE FUNCTION bad() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
SET check_function_bodies = off;
CREATE FUNCTION early() RETURNS TABLE (a int) LANGUAGE sql AS 'SELECT a FROM t';
CREATE TABLE t (a int DEFAULT twice(1));
INSERT INTO t DEFAULT VALUES;
SELECT * FROM early();
DROP FUNCTION twice;
DROP FUNCTION twice(bool);
DROP FUNCTION twice(int);
ALTER FUNCTION twice(int) RENAME TO double;
COMMENT ON FUNCTION double IS 'twice over';
SELECT obj_description('double'::regproc, 'pg_proc');
DROP FUNCTION double CASCADE;

CREATE VIEW v (x) AS SELECT a FROM t;
CREATE OR REPLACE VIEW v AS SELECT a FROM t;
CREATE OR REPLACE VIEW v (x) AS SELECT a::text FROM t;
CREATE OR REPLACE VIEW v (x) AS SELECT a + 1, 'new' AS y FROM t;
CREATE OR REPLACE VIEW v (x) AS SELECT a FROM t;
CREATE OR REPLACE VIEW t AS SELECT 1;
ALTER TABLE v RENAME y TO z;
COMMENT ON COLUMN v.z IS 'a note';
SELECT *, col_description('v'::regclass, 2) FROM v;

-- SET clauses hold while the function runs.
CREATE SCHEMA hidden;
CREATE TABLE hidden.secret AS SELECT 7 AS n;
CREATE FUNCTION reveal() RETURNS text LANGUAGE sql SET search_path = hidden, "Odd" SET timezone = 'Asia/Tokyo'
    AS $$SELECT n || ' ' || current_setting('timezone') || set_config('app.seen', '!', false) FROM secret$$;
SELECT reveal(), current_setting('search_path'), current_setting('app.seen') FROM generate_series(1, 2);
SELECT proconfig, pg_get_functiondef(oid) FROM pg_proc WHERE proname = 'reveal';
ALTER FUNCTION reveal RESET search_path;
SELECT reveal();
SELECT current_setting('timezone') = 'Asia/Tokyo';
CREATE FUNCTION lasting() RETURNS int LANGUAGE sql AS 'SELECT 1' SET transaction_read_only = on;
