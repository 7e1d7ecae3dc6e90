CREATE TABLE a (k int, x text);
CREATE TABLE b (k bigint, y text);
CREATE TABLE c (k int PRIMARY KEY, z text);
INSERT INTO a VALUES (1, 'a1'), (2, 'a2'), (2, 'a2b'), (NULL, 'an'), (4, 'a4');
INSERT INTO b VALUES (2, 'b2'), (2, 'b2b'), (3, 'b3'), (NULL, 'bn'), (4, NULL);
INSERT INTO c VALUES (1, 'c1'), (3, 'c3'), (4, 'c4');
SELECT * FROM a JOIN b USING (k);
SELECT * FROM a LEFT JOIN b ON a.k = b.k AND b.y <> 'b2';
SELECT * FROM a LEFT JOIN b ON a.k = b.k AND a.x = 'a2';
SELECT * FROM a RIGHT JOIN b ON a.k < b.k;
SELECT * FROM a FULL JOIN b USING (k) FULL JOIN c USING (k);
SELECT * FROM a FULL JOIN b ON false;
SELECT * FROM a LEFT JOIN b ON false WHERE b.y IS NULL;
SELECT * FROM a LEFT JOIN b USING (k) WHERE b.y > '';
SELECT * FROM a LEFT JOIN b USING (k) WHERE coalesce(b.y, 'x') = 'x';
SELECT * FROM a LEFT JOIN (b JOIN c USING (k)) USING (k);
SELECT * FROM a LEFT JOIN b USING (k) LEFT JOIN c ON c.k = coalesce(b.k, 3);

-- What a subquery computes becomes NULL with the rest of its row.
SELECT * FROM a LEFT JOIN (SELECT k, 'here' AS mark, coalesce(y, '-') FROM b) s USING (k);
SELECT a, s, s IS NULL FROM a LEFT JOIN (SELECT y FROM b WHERE k = 4) s ON a.k = 4;
SELECT * FROM a LEFT JOIN LATERAL (SELECT a.x AS copy FROM c WHERE c.k = a.k) s ON true;
SELECT * FROM c, LATERAL (SELECT y FROM b WHERE b.k <= c.k ORDER BY y LIMIT 1) s;
SELECT * FROM c, generate_series(3, c.k) WITH ORDINALITY;
SELECT * FROM ROWS FROM (generate_series(1, 3), unnest(ARRAY['p', 'q']));

-- Subqueries in expressions.
SELECT x FROM a WHERE k IN (SELECT k FROM b);
SELECT x FROM a WHERE k NOT IN (SELECT k FROM b);
SELECT x, k NOT IN (SELECT k FROM c), k IN (SELECT k FROM c WHERE false) FROM a;
SELECT x, (k, x) IN (SELECT k, y FROM b) FROM a;
SELECT x FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k);
SELECT x FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND NOT EXISTS (SELECT FROM c WHERE c.k = a.k));
SELECT x, k > ALL (SELECT k FROM c WHERE k < 4), k < ANY (SELECT k FROM b) FROM a;
SELECT x, (SELECT count(*) FROM b WHERE b.k = a.k), ARRAY(SELECT y FROM b WHERE b.k = a.k ORDER BY y) FROM a;
SELECT x FROM a WHERE k = (SELECT max(k) FROM b WHERE b.k = a.k);
SELECT x FROM a WHERE 0 = (SELECT count(*) FROM b WHERE b.k = a.k);
SELECT (SELECT y FROM b WHERE b.k = a.k) FROM a;

-- Set operations.
SELECT k FROM a UNION SELECT k FROM b UNION ALL SELECT k FROM c;
SELECT k FROM a INTERSECT SELECT k FROM b;
SELECT k FROM a INTERSECT ALL SELECT k FROM b;
SELECT k FROM a EXCEPT SELECT k FROM c;
SELECT k FROM a EXCEPT ALL SELECT 2;
SELECT * FROM (SELECT k FROM a EXCEPT (SELECT k FROM c ORDER BY k LIMIT 1)) s WHERE k < 4;

-- Common table expressions.
WITH s AS (SELECT k FROM a WHERE k > 1) SELECT * FROM s, s AS t WHERE s.k < t.k;
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n LIMIT 4;
WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT (i + c.k) % 5 FROM n, c WHERE c.k > 1) SELECT i FROM n;
SELECT k, (WITH RECURSIVE n (i) AS (SELECT k UNION ALL SELECT i - 1 FROM n WHERE i > 0) SELECT sum(i) FROM n) FROM c;
SELECT k, (WITH s AS MATERIALIZED (SELECT * FROM a WHERE a.k <= c.k) SELECT count(*) FROM s JOIN s t USING (k)) FROM c;

-- Sets in the select list, and limits.
SELECT k, generate_series(1, k), generate_series(1, generate_series(1, 2)) FROM c WHERE k < 4;
SELECT k FROM a ORDER BY k OFFSET 1 FETCH FIRST 1 ROW WITH TIES;
SELECT DISTINCT ON (k) k, x FROM a ORDER BY k DESC, x DESC;
SELECT k FROM a LIMIT -1;
SELECT * FROM a, c WHERE (a.k = 1 AND c.z = 'c3') OR (a.x = 'an' AND c.k < 2);
