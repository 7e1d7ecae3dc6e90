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
