-- Statements that differ only in their constants share a plan. Nobody must be able to tell.
\verbose
CREATE TABLE t (n int PRIMARY KEY, label varchar(3), day date);
INSERT INTO t VALUES (1, 'one', '2020-01-02');
INSERT INTO t VALUES (2, 'two', '2020-02-01');
INSERT INTO t VALUES (3, 'three', '2020-01-01');
INSERT INTO t VALUES (3, 'tre', 'someday');
INSERT INTO t VALUES (3000000000, 'big', '2020-01-01');
SELECT label FROM t WHERE n = 1;
SELECT label FROM t WHERE n = 2;
SELECT label FROM t WHERE n = 2.5;
SELECT label FROM t WHERE n = -2147483648;
SELECT label FROM t WHERE n = '2';
SELECT label FROM t WHERE n = 'two';

-- Settings change what a constant or a name means.
SELECT n FROM t WHERE day = date '01/02/2020';
SET DateStyle = 'ISO, DMY';
SELECT n FROM t WHERE day = date '01/02/2020';
CREATE SCHEMA other;
SET search_path = other, public;
SELECT label FROM t WHERE n = 1;
CREATE TABLE other.t (n int, label int);
INSERT INTO t VALUES (1, '7');
SELECT label FROM t WHERE n = 1;
RESET search_path;
SELECT label FROM t WHERE n = 1;

-- So does the clock.
SELECT timestamptz 'now' = now();
SELECT timestamptz 'now' = now();

-- And DDL, whoever runs it and whether or not it lasts.
BEGIN;
DROP TABLE t;
SELECT label FROM t WHERE n = 1;
ROLLBACK;
SELECT label FROM t WHERE n = 1;
\on other
BEGIN;
DROP TABLE t;
CREATE TABLE t (n int, label bool);
INSERT INTO t VALUES (1, true);
\on main
\blocks
SELECT label FROM t WHERE n = 1;
\on other
COMMIT;
\on main
\resume
