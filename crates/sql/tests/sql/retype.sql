-- A change of type keeps the column's values and its neighbours', whether or not the rows are written again.
CREATE DOMAIN price AS numeric(10, 2);
CREATE DOMAIN code AS char(5);
CREATE TABLE t (n numeric(10, 2), c char(5), p price, d code, v varchar(5), ts timestamp(3), tm time, last int);
INSERT INTO t VALUES (1.25, 'ab', 1.25, 'ab', 'ab', '2020-01-01 01:02:03.456', '01:02:03.456789', 7),
    (0, '', 0, '', '', 'infinity', '00:00', 8);
CREATE INDEX ON t (n, c, p, d);
ALTER TABLE t ALTER n TYPE numeric;
SELECT * FROM t;
ALTER TABLE t ALTER c TYPE bpchar;
SELECT * FROM t;
ALTER TABLE t ALTER p TYPE numeric;
SELECT * FROM t;
ALTER TABLE t ALTER d TYPE bpchar;
SELECT * FROM t;
ALTER TABLE t ALTER v TYPE bpchar, ALTER tm TYPE time(2);
SELECT * FROM t;
ALTER TABLE t ALTER n TYPE numeric(18, 2), ALTER c TYPE char(3), ALTER p TYPE price, ALTER d TYPE code;
ALTER TABLE t ALTER n TYPE numeric(19, 2);
SELECT * FROM t WHERE n = 1.25 AND c = 'ab';

-- More digits need no new rows, so an older snapshot still sees them.
\on other
BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1;
\on main
ALTER TABLE t ALTER ts TYPE timestamp(6), ALTER tm TYPE time;
ALTER TABLE t ALTER ts TYPE timestamp;
\on other
SELECT ts, tm FROM t; COMMIT;
\on main

-- A virtual column follows its expression, and a stored one its values.
CREATE TABLE g (a numeric, v numeric(5, 1) GENERATED ALWAYS AS (a / 3), s numeric(5, 1) GENERATED ALWAYS AS (a / 3) STORED);
INSERT INTO g VALUES (1);
ALTER TABLE g ALTER v TYPE numeric(8, 4), ALTER s TYPE numeric(8, 4);
SELECT * FROM g;
ALTER TABLE g ALTER v TYPE price;
CREATE TABLE small (a numeric, v int GENERATED ALWAYS AS (a) CHECK (v <= 1));
INSERT INTO small VALUES (1.4);
ALTER TABLE small ALTER v TYPE numeric;
