CREATE TABLE t (id int PRIMARY KEY, a int);
INSERT INTO t SELECT n, n FROM generate_series(1, 3000) n;

-- The build waits for an earlier writer, but holds up no later one.
\on early
BEGIN;
UPDATE t SET a = -1 WHERE id = 1;
\on main
\blocks
CREATE UNIQUE INDEX CONCURRENTLY by_a ON t (a);
\on late
UPDATE t SET a = -2 WHERE id = 2;
DELETE FROM t WHERE id = 3;
INSERT INTO t VALUES (3001, 3);
SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_a'::regclass;
BEGIN;
UPDATE t SET a = -4 WHERE id = 4;
\on early
COMMIT;
\on late
ROLLBACK;
\on main
\resume
SELECT * FROM t WHERE a BETWEEN -5 AND 5 ORDER BY a;
INSERT INTO t VALUES (3002, 4);
INSERT INTO t VALUES (3002, 1);

-- A failed build leaves an invalid index, which can be rebuilt.
CREATE UNIQUE INDEX CONCURRENTLY squares ON t ((a * a)) WHERE id <> 2;
SELECT indisvalid FROM pg_index WHERE indexrelid = 'squares'::regclass;
DELETE FROM t WHERE id = 1;
REINDEX INDEX CONCURRENTLY squares;
REINDEX TABLE CONCURRENTLY t;
SELECT indexrelid::regclass, indisvalid FROM pg_index WHERE indrelid = 't'::regclass;
INSERT INTO t VALUES (3003, -7);
SELECT * FROM t WHERE id = 3002;

-- A drop waits for readers too.
\on early
BEGIN;
SELECT id FROM t WHERE a = 10;
\on main
\blocks
DROP INDEX CONCURRENTLY by_a;
\on late
UPDATE t SET a = 0 WHERE id = 10;
\on early
SELECT id FROM t WHERE a = 0;
COMMIT;
\on main
\resume
DROP INDEX CONCURRENTLY IF EXISTS by_a;
DROP INDEX CONCURRENTLY t_pkey;
DROP INDEX CONCURRENTLY squares CASCADE;
BEGIN;
CREATE INDEX CONCURRENTLY ON t (a);
ROLLBACK;

-- What a serializable transaction has read in an index still counts once writers have stopped maintaining it.
\on main
CREATE TABLE skew (k int); CREATE TABLE other (v int);
INSERT INTO skew SELECT generate_series(1, 10000); CREATE INDEX by_k ON skew (k); ANALYZE skew;
\on writer
BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM other;
\on reader
BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM skew WHERE k = -5; INSERT INTO other VALUES (1);
\on main
\blocks
DROP INDEX CONCURRENTLY by_k;
\on late
BEGIN; SELECT count(*) FROM skew;
\on reader
COMMIT;
SELECT FROM pg_sleep(0.2);
\on writer
INSERT INTO skew VALUES (-5); COMMIT;
ROLLBACK;
\on late
COMMIT;
\on main
\resume
