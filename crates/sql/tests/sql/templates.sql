-- Statements that differ only in their constants share a plan, which must never show.
\verbose
CREATE TABLE t (k int PRIMARY KEY, n numeric(5, 2), s varchar(3), c char(3), i interval year);
INSERT INTO t VALUES (1, 1, 'a', 'a', '1');
INSERT INTO t VALUES (2, 2.555, 'b''', 'b', '2');
INSERT INTO t VALUES (-3, -3, 'c  ', 'c', '3');
INSERT INTO t VALUES (4, 4, 'long', 'd', '4');
INSERT INTO t VALUES (3000000000, 5, 'e', 'e', '5');
INSERT INTO t VALUES ('six', 6, 'f', 'f', '6');
SELECT * FROM t;
SELECT k FROM t WHERE k = 1;
SELECT k FROM t WHERE k = -3;
SELECT k FROM t WHERE k = 3000000000;
SELECT k FROM t WHERE k = 1.0;
SELECT k FROM t WHERE k = 1.5;
SELECT k FROM t WHERE k = '2';
SELECT k FROM t WHERE k = 'x';
SELECT k FROM t WHERE c = 'b  ' OR s IN ('a', 'longer');
SELECT k FROM t WHERE k = 1 AND 5;
UPDATE t SET k = k + -10 WHERE k = 1;
UPDATE t SET k = k + 2147483647 WHERE k = 2;
UPDATE t SET n = n - 0.5, i = '7' WHERE k BETWEEN -9 AND -3;
SELECT k, n, i FROM t WHERE k < 100 ORDER BY 1;
SELECT k, n, i FROM t WHERE k < 100 ORDER BY 2;
SELECT k + 1 FROM t WHERE k > -5 GROUP BY k + 1;
CREATE UNIQUE INDEX ON t (s) WHERE k > 0;
INSERT INTO t (k, s) VALUES (9, 'b''') ON CONFLICT (s) WHERE k > 0 DO UPDATE SET n = 9 RETURNING k, n, 1;

-- The least integer is one, even where its sign is not lifted with it.
CREATE TABLE extreme AS SELECT 2 AS n, 0::bigint AS b;
UPDATE extreme SET b = n * -2147483648;
