CREATE TABLE t (a text);
CREATE TEMP TABLE t (a int PRIMARY KEY);
INSERT INTO t VALUES (1);
CREATE VIEW v AS SELECT * FROM t;
CREATE TEMP TABLE public.bad (a int);
\on other
SELECT * FROM t;
SELECT * FROM v;
\on main
SELECT * FROM pg_temp.v;
CREATE TEMP TABLE emptied (a int UNIQUE) ON COMMIT DELETE ROWS;
BEGIN;
CREATE TEMP TABLE dropped ON COMMIT DROP AS SELECT 1 AS a;
INSERT INTO emptied SELECT * FROM dropped RETURNING *;
COMMIT;
SELECT count(*), to_regclass('dropped') FROM emptied;
INSERT INTO emptied VALUES (1);
DISCARD TEMP;
SELECT * FROM t;

-- A table that a cursor reads cannot be discarded.
CREATE TEMP TABLE being_read AS SELECT 1 AS n;
BEGIN; DECLARE reader CURSOR FOR SELECT * FROM being_read;
DISCARD TEMP;
ROLLBACK;
