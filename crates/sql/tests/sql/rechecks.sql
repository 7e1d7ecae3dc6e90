CREATE TABLE t (id int PRIMARY KEY, n int);
CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE);
INSERT INTO t VALUES (1, 10), (2, 20), (3, 30), (4, 40);

-- A waiting update goes on with each new version that still satisfies it.
BEGIN;
UPDATE t SET n = n + 1 WHERE id < 3;
DELETE FROM t WHERE id = 3;
\on other
\blocks
UPDATE t SET n = t.n + v.extra FROM (VALUES (1, 100), (2, 200), (3, 300)) v (id, extra) WHERE v.id = t.id AND n <> 21 RETURNING t.*;
\on main
COMMIT;
\on other
\resume

\on main
BEGIN;
UPDATE t SET n = 0 WHERE id = 2;
\on other
SELECT id FROM t ORDER BY id FOR UPDATE SKIP LOCKED;
SELECT id FROM t ORDER BY id FOR SHARE NOWAIT;
SELECT id FROM t FOR KEY SHARE NOWAIT;
INSERT INTO child VALUES (2);
\blocks
SELECT * FROM t ORDER BY n LIMIT 2 FOR UPDATE;
\on main
COMMIT;
\on other
\resume

-- An upsert waits for an undecided rival, and then updates its row.
\on main
BEGIN;
INSERT INTO t VALUES (5, 1);
\on other
\blocks
INSERT INTO t VALUES (5, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1 RETURNING *;
\on main
COMMIT;
\on other
\resume
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM t;
\on main
INSERT INTO t VALUES (6, 1);
\on other
INSERT INTO t VALUES (6, 1) ON CONFLICT DO NOTHING;
ROLLBACK;

-- A row that stops matching leaves its source row to be inserted.
\on main
BEGIN;
UPDATE t SET id = 60 WHERE id = 6;
\on other
\blocks
MERGE INTO t USING (VALUES (6)) v (id) ON t.id = v.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (v.id, -1) RETURNING merge_action();
\on main
COMMIT;
\on other
\resume

-- A parent's delete waits for a new child, and a new child for its parent's delete.
\on main
BEGIN;
INSERT INTO child VALUES (1);
\on other
\blocks
DELETE FROM t WHERE id = 1;
\on main
COMMIT;
BEGIN;
DELETE FROM t WHERE id = 4;
\on other
\resume
\blocks
INSERT INTO child VALUES (4);
\on main
COMMIT;
\on other
\resume
SELECT * FROM child;

-- At REPEATABLE READ a cascade may neither miss a child that the snapshot does not see, nor remove it.
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM child;
\on main
INSERT INTO child VALUES (5);
\on other
SAVEPOINT s;
DELETE FROM t WHERE id = 5;
ROLLBACK TO s;
INSERT INTO child VALUES (2);
DELETE FROM t WHERE id = 2;
COMMIT;

-- A locked row that no longer matches its partners in an outer join loses them. The next row still has them.
CREATE TABLE part (id int PRIMARY KEY, maker int);
CREATE TABLE maker (id int, city text);
CREATE TABLE city (name text, country text);
INSERT INTO part VALUES (1, 1), (2, 1), (3, 1);
INSERT INTO maker VALUES (1, 'Oslo'), (2, 'Lima');
INSERT INTO city VALUES ('Oslo', 'Norway');
BEGIN;
UPDATE part SET maker = 2 WHERE id = 1;
UPDATE part SET maker = 1 WHERE id = 2;
\on main
\blocks
SELECT * FROM part LEFT JOIN maker ON maker = maker.id LEFT JOIN city ON city = name FOR UPDATE OF part;
\on other
COMMIT;
\on main
\resume

-- The newer version of a row may hold a label that is newer than the statement.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE person (mood mood);
INSERT INTO person VALUES ('sad');
\on other
SELECT pg_advisory_lock(1);
\on main
\blocks
UPDATE person SET mood = mood WHERE mood::text <> '' AND pg_advisory_xact_lock_shared(1) IS NOT NULL RETURNING mood;
\on other
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
UPDATE person SET mood = 'calm';
SELECT pg_advisory_unlock(1);
\on main
\resume

-- A row that no longer matches leads MERGE to two changes, and both are returned.
CREATE TABLE stock (k int, v int);
INSERT INTO stock VALUES (1, 0);
\on other
BEGIN;
UPDATE stock SET k = 2;
\on main
\blocks
MERGE INTO stock USING (VALUES (1)) s (k) ON stock.k = s.k WHEN MATCHED THEN UPDATE SET v = 1 WHEN NOT MATCHED BY SOURCE THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.k, 9) RETURNING merge_action(), stock.*;
\on other
COMMIT;
\on main
\resume

-- A join goes on with the version that it read, and not with the one that was rechecked.
CREATE TABLE band AS SELECT n * 10 AS low, n FROM generate_series(0, 4) n;
INSERT INTO stock SELECT -n FROM generate_series(1, 200) n;
ANALYZE stock, band;
\on other
BEGIN;
UPDATE stock SET k = 15 WHERE k > 0;
\on main
\blocks
UPDATE stock SET v = n FROM band WHERE k BETWEEN low AND low + 9;
\on other
COMMIT;
\on main
\resume
\on other
BEGIN;
UPDATE stock SET k = 25 WHERE k > 0;
\on main
\blocks
SELECT * FROM stock JOIN band ON k BETWEEN low AND low + 9 FOR UPDATE OF stock;
\on other
COMMIT;
\on main
\resume
\on other
BEGIN;
UPDATE stock SET k = 35 WHERE k > 0;
\on main
\blocks
MERGE INTO stock USING band ON k BETWEEN low AND low + 9 WHEN MATCHED THEN UPDATE SET v = n;
\on other
COMMIT;
\on main
\resume
SELECT * FROM stock WHERE k > 0;
