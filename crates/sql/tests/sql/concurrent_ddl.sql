-- A name is held by the transaction that took it.
BEGIN;
CREATE TABLE t (a int);
\on other
SELECT * FROM t;
\blocks
CREATE TABLE t (b int);
\on main
ROLLBACK;
\on other
\resume
BEGIN;
CREATE SCHEMA s;
\on main
\blocks
CREATE SCHEMA IF NOT EXISTS s;
\on other
COMMIT;
\on main
\resume

-- A waiting statement finds whatever has the name by then.
BEGIN;
ALTER TABLE t RENAME TO old;
CREATE TABLE t AS SELECT 'new' AS c;
\on other
\blocks
SELECT * FROM t;
\on main
COMMIT;
\on other
\resume

-- Two indexes are built side by side, and neither is lost.
BEGIN;
CREATE UNIQUE INDEX first ON t (c);
\on main
CREATE INDEX second ON t (c);
\blocks
INSERT INTO t VALUES ('new');
\on other
COMMIT;
\on main
\resume
SELECT indexname FROM pg_indexes WHERE tablename = 't';

-- A schema cannot be dropped from under a table that is being created.
BEGIN;
CREATE TABLE s.inside (a int);
\on other
\blocks
DROP SCHEMA s;
\on main
COMMIT;
\on other
\resume

-- A constraint accounts for rows that the transaction's snapshot does not see.
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT 1;
\on main
INSERT INTO old VALUES (NULL);
\on other
ALTER TABLE old ALTER b SET NOT NULL;
ROLLBACK;

BEGIN;
DECLARE c CURSOR FOR SELECT * FROM t;
DROP TABLE t;
ROLLBACK;
