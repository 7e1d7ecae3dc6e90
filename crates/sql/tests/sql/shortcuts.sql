-- Where the planner leaves work out, the answers must not change.
CREATE TABLE t (id int PRIMARY KEY, a int, b int, word text);
INSERT INTO t SELECT n, nullif(n % 4, 3), nullif(n % 7, 6), 'w' || n FROM generate_series(1, 3000) n;
CREATE INDEX ON t (a, b, id);
CREATE INDEX ON t (b DESC, id DESC, a);
CREATE INDEX ON t (word);
ANALYZE t;

-- Comparisons of rows.
SELECT id FROM t WHERE (a, b, id) > (1, 5, 2950) ORDER BY a, b, id LIMIT 4;
SELECT id FROM t WHERE (a, b, id) <= (1, 0, 60) ORDER BY a DESC, b DESC, id DESC LIMIT 4;
SELECT id FROM t WHERE (2, 30, 1) < (b, id, a) ORDER BY b, id LIMIT 4;
SELECT id FROM t WHERE (a, b) > (1, NULL) ORDER BY a, b, id LIMIT 2;
SELECT id FROM t WHERE (a, b) > (0.5, 4) ORDER BY a, b, id LIMIT 2;
SELECT id FROM t WHERE (a, b) < (1.5, 0) ORDER BY a DESC, b DESC, id DESC LIMIT 2;
SELECT id FROM t WHERE (a, b, id) >= (1, 2.5, 2000) ORDER BY a, b, id LIMIT 2;

-- The starts of patterns.
SELECT count(*) FROM t WHERE word ~ '^w299';
SELECT count(*) FROM t WHERE word ~ '^w2999?';
SELECT count(*) FROM t WHERE word ~ '^w2999{0}$';
SELECT count(*) FROM t WHERE word ~ '^w2999|^w1$';
SELECT count(*) FROM t WHERE word ^@ 'w299';

-- Left joins whose columns nobody reads.
CREATE TABLE loose (id int UNIQUE DEFERRABLE INITIALLY DEFERRED, other int);
CREATE UNIQUE INDEX ON loose (other) WHERE id > 1;
BEGIN;
INSERT INTO loose VALUES (1, 1), (1, 1);
SELECT count(*) FROM t LEFT JOIN loose ON loose.id = t.id;
SELECT count(*) FROM t LEFT JOIN loose ON loose.other = t.id;
ROLLBACK;
SELECT count(*) FROM t LEFT JOIN t u ON u.id = t.a LEFT JOIN t v ON v.id = u.b;
SELECT count(v) FROM t LEFT JOIN t u ON u.id = t.a LEFT JOIN t v ON v.id = u.b;
SELECT count(*) FROM t LEFT JOIN t u ON u.id = t.a WHERE u.id IS NULL;
SELECT count(*) FROM t LEFT JOIN t u ON u.id = u.a + 4 * u.b WHERE t.id = 1;
SELECT sum((SELECT u.b)) FROM t LEFT JOIN t u ON u.id = t.a;
SELECT count(*) FROM t LEFT JOIN t u ON u.id = t.a, generate_series(1, u.b);

-- Conditions on windows and on DISTINCT ON.
SELECT * FROM (SELECT id, a, rank() OVER (PARTITION BY a ORDER BY id) FROM t) s WHERE a = 1 AND id = 9;
SELECT * FROM (SELECT id, a, count(*) OVER (PARTITION BY a) own, count(*) OVER () FROM t) s WHERE a = 1 AND id = 9;
SELECT * FROM (SELECT DISTINCT ON (a) a, id FROM t ORDER BY a, id) s WHERE a < 2 AND id > 1;

-- Plans that are made for each run.
PREPARE optional (int, text) AS SELECT count(*) FROM t WHERE ($1 IS NULL OR id = $1) AND word LIKE coalesce($2, '%');
EXECUTE optional (5, NULL);
EXECUTE optional (NULL, 'w29%');
EXECUTE optional (NULL, NULL);
PREPARE change (bool, int) AS UPDATE t SET b = 100 / $2 WHERE CASE WHEN $1 THEN id = 1 ELSE id = 2 END RETURNING id, b;
EXECUTE change (true, 5);
EXECUTE change (NULL, 4);
EXECUTE change (true, 0);

-- Frames that move on without starting again, and windows that are read a little at a time.
SELECT sum(c), sum(s), sum(m), sum(f) FROM (SELECT count(a) OVER w c, sum(b) OVER w s, avg(b * 1.5) OVER w m,
    sum(id) FILTER (WHERE a = 1) OVER w f FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 9 PRECEDING AND 2 FOLLOWING)) x;
SELECT n, sum(x) OVER (ORDER BY n ROWS 1 PRECEDING), sum(x) OVER (ORDER BY n ROWS 2 PRECEDING)
FROM unnest('{1.25, 2, 3, NaN, 4, 5, 6, inf, 7, 8, 1.50, 2.50, NULL, NULL, 1, 2}'::numeric[]) WITH ORDINALITY v (x, n) ORDER BY n;
SELECT id, lag(id, 2) OVER w, lag(id, -1) OVER w, sum(b) OVER w FROM t WINDOW w AS (ORDER BY id) ORDER BY id LIMIT 3;
SELECT DISTINCT b, rank() OVER w, count(*) OVER w FROM t WHERE a < 2 WINDOW w AS (PARTITION BY a ORDER BY b) ORDER BY b, 2, 3;
SELECT * FROM (SELECT id, row_number() OVER (ORDER BY id DESC) n FROM t) s WHERE n BETWEEN 3 AND 4 ORDER BY n;
SELECT * FROM (SELECT id, row_number() OVER (ORDER BY id) n, count(*) OVER (ORDER BY id DESC) FROM t) s WHERE 2 >= n ORDER BY n;
SELECT count(*) FROM (SELECT rank() OVER (ORDER BY a) n FROM t) s WHERE n <= 2;

-- Limits that reach into unions and through DISTINCT.
SELECT id FROM t UNION ALL SELECT b FROM t WHERE id < 3 UNION ALL SELECT 2 ORDER BY 1 LIMIT 4 OFFSET 1;
SELECT * FROM (SELECT id, a FROM t UNION ALL SELECT -id, b FROM t) s WHERE a = 2 ORDER BY id DESC LIMIT 3;
SELECT * FROM (SELECT id FROM t UNION ALL SELECT -id FROM t) s WHERE id IN (SELECT b FROM t) ORDER BY id DESC LIMIT 2;
SELECT a FROM t WHERE id < 9 UNION ALL SELECT 1 ORDER BY 1 FETCH FIRST 1 ROW WITH TIES;
SELECT DISTINCT a, b FROM t ORDER BY a, b LIMIT 8;
SELECT a FROM t INTERSECT SELECT b FROM t EXCEPT SELECT 1;

-- Joins and CTEs that are rearranged.
SELECT x.id, y.id FROM (SELECT * FROM t WHERE a = 1) x FULL JOIN (SELECT * FROM t WHERE b = 1) y ON x.id = y.id WHERE y.id < 40;
WITH w AS NOT MATERIALIZED (SELECT id, t FROM t) SELECT * FROM w x LEFT JOIN w y ON y.id = x.id + 1 WHERE x.id >= 2999;
