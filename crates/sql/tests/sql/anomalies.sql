-- What each isolation level prevents, and what it allows. The names are Adya's.
CREATE TABLE t (id int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 10), (2, 20);

-- READ COMMITTED prevents write cycles (G0) and a transaction that vanishes (OTV).
\on a
BEGIN; UPDATE t SET v = 11 WHERE id = 1;
\on b
BEGIN;
\blocks
UPDATE t SET v = 12 WHERE id = 1;
\on a
UPDATE t SET v = 21 WHERE id = 2; COMMIT;
\on b
\resume
UPDATE t SET v = 22 WHERE id = 2;
\on a
SELECT * FROM t;
\on b
COMMIT; SELECT * FROM t;

-- It prevents aborted, intermediate and circular reads (G1a, G1b, G1c).
\on a
BEGIN; UPDATE t SET v = 101 WHERE id = 1;
\on b
BEGIN; UPDATE t SET v = 202 WHERE id = 2; SELECT v FROM t WHERE id = 1;
\on a
SELECT v FROM t WHERE id = 2; UPDATE t SET v = 10 WHERE id = 1; COMMIT;
\on b
SELECT v FROM t WHERE id = 1; ROLLBACK;
\on a
SELECT * FROM t;

-- It allows a predicate to change under a reader or a writer (PMP), and read skew (G-single).
BEGIN; UPDATE t SET v = v + 12;
\on b
BEGIN; SELECT * FROM t WHERE v = 22;
\blocks
DELETE FROM t WHERE v = 22;
\on a
COMMIT;
\on b
\resume
SELECT * FROM t WHERE v = 22; COMMIT;

-- It allows a lost update (P4), but not of an increment.
\on a
BEGIN; UPDATE t SET v = v + 1 WHERE id = 1;
\on b
\blocks
UPDATE t SET v = v + 1 WHERE id = 1 RETURNING v;
\on a
COMMIT;
\on b
\resume

-- REPEATABLE READ prevents PMP and G-single.
\on a
BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM t WHERE id = 1;
\on b
UPDATE t SET v = 0; INSERT INTO t VALUES (3, 30);
\on a
SELECT * FROM t WHERE id >= 2;
DELETE FROM t WHERE id = 2;
ROLLBACK;

-- It prevents P4, and lets the second writer go on if the first rolls back.
BEGIN; UPDATE t SET v = 1 WHERE id = 1;
\on b
BEGIN ISOLATION LEVEL REPEATABLE READ;
\blocks
UPDATE t SET v = 2 WHERE id = 1;
\on a
ROLLBACK; BEGIN; UPDATE t SET v = 1 WHERE id = 2;
\on b
\resume
\blocks
UPDATE t SET v = 2 WHERE id = 2;
\on a
COMMIT;
\on b
\resume
ROLLBACK;

-- It allows write skew (G2-item) and its predicate form (G2).
\on a
BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(v) FROM t;
\on b
BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(v) FROM t;
UPDATE t SET v = -20 WHERE id = 1; INSERT INTO t VALUES (4, 0); COMMIT;
\on a
UPDATE t SET v = -20 WHERE id = 2; INSERT INTO t VALUES (5, 0); COMMIT;
SELECT * FROM t;

-- SERIALIZABLE prevents both.
BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum(v) FROM t WHERE id IN (1, 2);
\on b
BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum(v) FROM t WHERE id IN (1, 2); UPDATE t SET v = 1 WHERE id = 1;
\on a
UPDATE t SET v = 1 WHERE id = 2; COMMIT;
\on b
COMMIT;
\on a
BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t WHERE v = 7;
\on b
BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t WHERE v = 7; INSERT INTO t VALUES (7, 7);
\on a
INSERT INTO t VALUES (8, 7); COMMIT;
\on b
COMMIT;
\on a
SELECT * FROM t;

-- A key is taken, or freed, only once its writer commits.
BEGIN; INSERT INTO t VALUES (6, 0); DELETE FROM t WHERE id = 5;
\on b
\blocks
INSERT INTO t VALUES (6, 1);
\on c
\blocks
INSERT INTO t VALUES (5, 1);
\on a
COMMIT;
\on b
\resume
\on c
\resume

-- A deadlock is found by whoever looks first.
\on a
SET deadlock_timeout = '1min'; BEGIN; UPDATE t SET v = 1 WHERE id = 1;
\on b
SET deadlock_timeout = 10; BEGIN; UPDATE t SET v = 2 WHERE id = 2;
\on a
\blocks
UPDATE t SET v = 1 WHERE id = 2;
\on b
UPDATE t SET v = 2 WHERE id = 1;
ROLLBACK;
\on a
\resume
COMMIT;
