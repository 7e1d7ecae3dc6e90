CREATE TABLE t (id int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 10), (2, 20), (5, 50);
INSERT INTO t SELECT generate_series(100, 2000);
\on a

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

-- A deferrable key waits for a row that may go away, and its columns are a key's to those who lock the row.
CREATE TABLE seat (id int PRIMARY KEY, place int UNIQUE DEFERRABLE);
INSERT INTO seat VALUES (1, 1), (2, 2);
BEGIN; DELETE FROM seat WHERE id = 1;
\on b
\blocks
UPDATE seat SET place = 1 WHERE id = 2;
\on a
COMMIT;
\on b
\resume
BEGIN; SELECT * FROM seat FOR KEY SHARE;
\on a
\blocks
UPDATE seat SET place = 3;
\on b
COMMIT;
\on a
\resume

-- A serializable reader conflicts with the next writer of its row, and not with the one after: b commits.
BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off; SELECT v FROM t WHERE id = 1;
\on b
SET enable_seqscan = off; SET default_transaction_isolation = serializable;
UPDATE t SET v = 2 WHERE id = 1;
BEGIN; UPDATE t SET v = 3 WHERE id = 1; SELECT v FROM t WHERE id = 2;
\on c
SET enable_seqscan = off; SET default_transaction_isolation = serializable;
UPDATE t SET v = 4 WHERE id = 2;
\on b
COMMIT;
\on a
COMMIT;
