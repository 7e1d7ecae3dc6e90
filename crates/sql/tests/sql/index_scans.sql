CREATE TABLE t (id int PRIMARY KEY, a int, b text, c numeric(6, 2), d date, flag bool);
INSERT INTO t SELECT g, nullif(g % 7, 6), nullif('k' || g % 11, 'k3'), g / 4.0, date '2020-01-01' + g, g % 50 = 0 FROM generate_series(1, 3000) g;
CREATE INDEX t_ab ON t (a, b DESC);
CREATE INDEX t_c ON t (c DESC NULLS LAST);
CREATE INDEX t_d ON t (d);
CREATE INDEX t_upper ON t (upper(b), id);
CREATE INDEX t_flagged ON t (a, id) WHERE flag;
CREATE INDEX t_b ON t (b NULLS FIRST, id);
ANALYZE t;

-- Keys of other types, within the column's range and beyond it.
SELECT id FROM t WHERE id = 7::int8;
SELECT id FROM t WHERE id = 4294967303;
SELECT id FROM t WHERE id = 7.0;
SELECT id FROM t WHERE id = 7.5;
SELECT id FROM t WHERE id > 2997.5;
SELECT id FROM t WHERE id <= 2.5;
SELECT id FROM t WHERE id > -1e30 AND id < 3;
SELECT id FROM t WHERE id < 1e30 AND id >= 2999;
SELECT id FROM t WHERE id = NULL;
SELECT id FROM t WHERE id BETWEEN 10 AND 8;
SELECT id FROM t WHERE c = 2.5;
SELECT id FROM t WHERE c > 749.499;
SELECT id FROM t WHERE d = timestamp '2020-01-05 00:00';
SELECT id FROM t WHERE d < timestamp '2020-01-04 00:01';

-- Lists.
SELECT id FROM t WHERE id IN (9, 3, NULL, 3, 5000) ORDER BY id DESC;
SELECT id FROM t WHERE id = 4 OR id = 2;
SELECT id FROM t WHERE id = ANY ('{}'::int[]);
SELECT a, b, count(*) FROM t WHERE a IN (1, 2) AND b IN ('k1', 'k10') GROUP BY a, b;
SELECT count(*) FROM t WHERE id NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
SELECT count(*) FROM t WHERE id NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9, NULL);

-- Ranges stop short of NULLs, at whichever end those are.
SELECT count(*) FROM t WHERE a = 1 AND b > 'k8';
SELECT count(*) FROM t WHERE a = 1 AND b < 'k1';
SELECT count(*) FROM t WHERE a = 1 AND b IS NULL;
SELECT count(*) FROM t WHERE a IS NULL AND b IS NOT NULL;
SELECT count(*) FROM t WHERE b < 'k1';
SELECT count(*) FROM t WHERE b LIKE 'k10%';
SELECT id FROM t WHERE (b, id) > ('k9', 2980) ORDER BY b, id;

-- Order.
SELECT id FROM t ORDER BY id DESC LIMIT 3 OFFSET 2;
SELECT c FROM t ORDER BY c NULLS FIRST LIMIT 2;
SELECT b FROM t WHERE a = 2 ORDER BY b DESC LIMIT 2;
SELECT b FROM t WHERE a = 2 ORDER BY b LIMIT 2;
SELECT b, id FROM t ORDER BY b, id LIMIT 2;
SELECT b, id FROM t ORDER BY b NULLS FIRST, id LIMIT 2;
SELECT min(id), max(id), min(c), max(b), min(b) FROM t;
SELECT min(b), max(b) FROM t WHERE a = 3;
SELECT max(id) FROM t WHERE id < 0;

-- Expressions and predicates.
SELECT id FROM t WHERE upper(b) = 'K5' AND id < 30;
SELECT id FROM t WHERE flag AND a = 1;
UPDATE t SET flag = NOT flag, b = 'k5' WHERE id IN (1, 50);
SELECT id FROM t WHERE upper(b) = 'K5' AND id < 30;
SELECT id FROM t WHERE flag AND a = 1;

-- A statement does not meet the rows that it has moved along its own index.
UPDATE t SET id = id + 3000 WHERE id > 2990;
SELECT count(*), min(id) FROM t WHERE id > 2990;
SELECT id FROM t WHERE ctid = (SELECT ctid FROM t WHERE id = 17);

-- Terms of an OR that overlap, and an order that an index has only the start of.
SELECT id FROM t WHERE id < 4 OR c = 0.5 OR (d = '2020-01-11' AND a = 3) OR (d = '2020-01-12' AND a = 3);
SELECT count(*) FROM t, generate_series(1, 20) g WHERE id = g OR c = g;
SELECT b, c FROM t ORDER BY b NULLS FIRST, c DESC LIMIT 3 OFFSET 271;
SELECT d, a FROM t ORDER BY d DESC, a LIMIT 3;
SELECT t.id, n FROM t LEFT JOIN (SELECT d, count(*) n FROM t GROUP BY d HAVING min(a) = 1) s USING (d) WHERE id < 3;

-- A key with no time zone, against a value that has one.
SET TimeZone = 'Pacific/Auckland';
SELECT id FROM t WHERE d BETWEEN timestamptz '2020-04-03 11:00+00' AND timestamptz '2020-04-06 11:59+00';
SELECT id FROM t WHERE d = timestamptz '2020-04-03 11:00+00';

-- Groups that an index brings together.
CREATE TABLE line (head int, part int);
INSERT INTO line SELECT g / 3, g % 5 FROM generate_series(1, 9000) g;
CREATE INDEX ON line (head);
ANALYZE line;
SELECT head, count(*), array_agg(DISTINCT part) FROM line GROUP BY head ORDER BY head DESC LIMIT 4 OFFSET 30;
SELECT head, sum(part) FROM line WHERE head > 2930 GROUP BY head HAVING sum(part) = 9 ORDER BY head LIMIT 20;
SELECT t.id, t.b, count(part) FROM t LEFT JOIN line ON head = id GROUP BY t.id ORDER BY t.id LIMIT 3;

-- A bound in another zone may lie beyond the range of timestamps.
CREATE TABLE moments (at timestamp PRIMARY KEY, day date UNIQUE);
INSERT INTO moments SELECT date '2020-01-01' + g, date '2020-01-01' + g FROM generate_series(1, 3000) g;
INSERT INTO moments VALUES ('infinity', 'infinity'), ('-infinity', '-infinity');
SET TimeZone = 'Asia/Tokyo';
SELECT at FROM moments WHERE at BETWEEN timestamptz '294276-12-31 00:00+00' AND timestamptz '294276-12-31 01:00+00';
SELECT at FROM moments WHERE at > timestamptz '294276-12-31 23:00+00' ORDER BY at LIMIT 1;
SELECT day FROM moments WHERE day <= timestamptz '294276-12-31 23:00+00' ORDER BY day DESC LIMIT 1;
SET TimeZone = 'America/New_York';
SELECT at FROM moments WHERE at >= timestamptz '4714-11-24 01:00+00 BC' ORDER BY at LIMIT 1;
SELECT day FROM moments WHERE day < timestamptz '4714-11-24 01:00+00 BC' ORDER BY day DESC LIMIT 1;
RESET TimeZone;

-- An index on a cast says nothing about a cast to another length or scale.
CREATE TABLE sevenths AS SELECT g AS id, g / 7.0 AS n, 'a' || g % 3 AS s FROM generate_series(1, 1000) g;
CREATE INDEX ON sevenths ((n::numeric(10, 1)));
CREATE INDEX ON sevenths ((s::varchar(1)));
CREATE INDEX ON sevenths (id) WHERE n::numeric(10, 0) > 1;
SELECT id FROM sevenths WHERE n::numeric(10, 2) = 1.14;
SELECT id FROM sevenths WHERE n::numeric(10, 2) = 1.10;
SELECT id FROM sevenths WHERE n::numeric(10, 1) = 1.10;
SELECT count(*) FROM sevenths WHERE s::varchar(2) = 'a1';
SELECT id FROM sevenths WHERE id = 8 AND n::numeric(10, 2) > 1;
