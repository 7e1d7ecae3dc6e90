-- A volatile expression is evaluated as often as PostgreSQL evaluates it: no more, and no less.
CREATE SEQUENCE s;
CREATE VIEW same_thrice (x) AS VALUES (0), (0), (0);
CREATE VIEW three (x) AS VALUES (0), (10), (20);

-- A filter guards a window aggregate's arguments.
SELECT sum(10 / x) FILTER (WHERE x <> 0) OVER (), count(x) OVER () FROM three;
SELECT sum(x::int) FILTER (WHERE x ~ '^\d+$') OVER (ORDER BY x) FROM (VALUES ('1'), ('a'), (NULL)) v (x);
SELECT sum(nextval('s')) FILTER (WHERE x > 0) OVER (ROWS UNBOUNDED PRECEDING) FROM three;

-- A window's keys.
ALTER SEQUENCE s RESTART;
SELECT count(*) OVER (PARTITION BY nextval('s') % 2) FROM generate_series(1, 6);
SELECT nextval('s'), rank() OVER (ORDER BY nextval('s') DESC) FROM three;
SELECT x, row_number() OVER (ORDER BY nextval('s') DESC), rank() OVER (PARTITION BY x ORDER BY nextval('s') DESC)
FROM three ORDER BY nextval('s');
SELECT count(*) OVER (ORDER BY nextval('s') RANGE 1 PRECEDING) FROM three GROUP BY x;
SELECT x, rank() OVER (ORDER BY (x || nextval('s')) COLLATE "en-US-x-icu") FROM (VALUES ('a'), ('B'), ('c')) v (x);
SELECT currval('s');

-- An aggregate's argument that is also its key.
ALTER SEQUENCE s RESTART;
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY nextval('s')) FROM generate_series(1, 5);
SELECT array_agg(nextval('s') ORDER BY nextval('s') DESC) FROM three;
SELECT array_agg(DISTINCT nextval('s') % 2 ORDER BY nextval('s') % 2 DESC) FROM generate_series(1, 5);
SELECT array_agg(ROW(nextval('s'), x) ORDER BY ROW(nextval('s'), x) DESC) FILTER (WHERE x > 0) FROM three;
SELECT array_agg(x ORDER BY x), array_agg(ROW(x) ORDER BY ROW(x))
FROM (VALUES ('a' COLLATE "en-US-x-icu"), ('B'), ('c')) v (x);

-- One subquery for several columns.
ALTER SEQUENCE s RESTART;
CREATE TABLE t (id int PRIMARY KEY, a int, b int, c int, d int);
INSERT INTO t VALUES (1), (2);
CREATE VIEW next AS SELECT nextval('s') AS n;
UPDATE t SET (a, b) = (SELECT n, -n FROM next) RETURNING *;
UPDATE t SET (a, b) = (SELECT n, -n FROM nextval('s') n) RETURNING *;
UPDATE t SET (b, a) = (SELECT nextval('s') + 0 * id, nextval('s')) RETURNING *;
UPDATE t SET (a, c) = (SELECT n, -n FROM next WHERE id > 0), (b, d) = (SELECT n, -n FROM next WHERE id > 0) RETURNING *;
UPDATE t SET (a, b) = (SELECT n, n FROM next WHERE id > 1) RETURNING id, a = b;
ALTER SEQUENCE s RESTART;
INSERT INTO t VALUES (1), (2), (3) ON CONFLICT (id)
DO UPDATE SET (a, b) = (SELECT n, -n FROM nextval(('s' || left('', excluded.id))::regclass) n) RETURNING id, a, b;
MERGE INTO t USING (VALUES (1), (2)) v (k) ON id = k
WHEN MATCHED AND k = 1 THEN UPDATE SET (a, b) = (SELECT nextval('s'), k)
WHEN MATCHED THEN UPDATE SET a = 0 RETURNING id, a, b;
CREATE FUNCTION stamp() RETURNS SETOF t BEGIN ATOMIC
    UPDATE t SET (b, a) = (SELECT id, nextval('s')), c = id, (d) = (SELECT 0) RETURNING *; END;
SELECT sum(a), count(DISTINCT a), bool_and(c = id) FROM stamp();
SELECT pg_get_function_sqlbody('stamp'::regproc);

-- What reads an outer row is computed again for each, though its values repeat.
ALTER SEQUENCE s RESTART;
SELECT (WITH c AS (SELECT nextval('s') + x AS v) SELECT v FROM c) FROM same_thrice;
SELECT v FROM same_thrice, LATERAL (WITH c AS (SELECT nextval('s') + x AS v) SELECT v FROM c) l;
SELECT (SELECT sum(n) FROM generate_series(1, 3) g JOIN (SELECT i, nextval('s') + x AS n FROM generate_series(1, 3) i) q
    ON i = g) FROM same_thrice;
SELECT n FROM same_thrice, generate_series(nextval('s') + x, currval('s')) n;
-- But not for each row of a join within.
SELECT (SELECT array_agg(v) FROM generate_series(1, 2) g
    LEFT JOIN (WITH c AS (SELECT nextval('s') + x AS v) SELECT v FROM c) l ON v > g) FROM same_thrice;

-- What reads none is computed once.
ALTER SEQUENCE s RESTART;
SELECT (WITH c AS (SELECT nextval('s') AS v), d AS MATERIALIZED (SELECT x) SELECT v FROM c, d) FROM three;
SELECT (WITH d AS MATERIALIZED (SELECT x), c AS (SELECT nextval('s') + x AS v FROM d) SELECT v FROM c) FROM three;
SELECT (SELECT n + x FROM nextval('s') n) FROM three;
SELECT (SELECT sum(n + x) FROM generate_series(1, nextval('s')) n) FROM three;
WITH one AS MATERIALIZED (SELECT 1)
SELECT (WITH c AS (SELECT nextval('s') AS v FROM one) SELECT v + x FROM c) FROM three;

-- A subquery's condition is tested for its own rows, and not for those of a join with it.
ALTER SEQUENCE s RESTART;
CREATE TABLE lines AS SELECT n % 3 * 10 AS x FROM generate_series(1, 30) n;
SELECT x, count(*) FROM (SELECT * FROM three WHERE nextval('s') % 2 = 1) q JOIN lines USING (x) GROUP BY x;
SELECT count(*) FROM (SELECT * FROM three WHERE nextval('s') % 2 = 1) q, generate_series(x, x + 3);

-- Of outputs that are spelled alike, only one is a window's key.
SELECT count(*) FILTER (WHERE a = b)
FROM (SELECT nextval('s') AS a, nextval('s') AS b, rank() OVER (ORDER BY nextval('s')) FROM three) q;
