-- A cheap condition keeps a dearer one from the rows that it would fail for.
CREATE TABLE docs (k text, v text);
INSERT INTO docs VALUES ('n', '1'), ('n', '2'), ('n', '3'), ('s', 'abc');
CREATE TABLE z (a int, b int);
INSERT INTO z VALUES (0, 0), (2, 1);
SELECT * FROM docs WHERE k = (SELECT 'n') AND v::int > 1;
SELECT * FROM docs WHERE v::int > 1 AND k = 'n';
SELECT * FROM docs WHERE v ~ '^\d+$' AND v::int > 1;
SELECT * FROM (SELECT v::int AS i FROM docs WHERE k = (SELECT 'n')) q WHERE i > 1;
SELECT * FROM z WHERE a <> (SELECT 0) AND 10 / a > 1;
SELECT * FROM z WHERE 10 / a > 1 AND b = 1;

-- So does an EXCEPT.
SELECT * FROM (SELECT a FROM z EXCEPT SELECT 0) s WHERE 10 / a > 1;
SELECT * FROM (SELECT 1.0 AS x EXCEPT SELECT 1.00) q WHERE x::text = '1.0';

-- And a condition of a subquery, however often that has run.
CREATE TABLE w AS SELECT n AS id, false AS hit FROM generate_series(1, 4000) n;
ANALYZE w;
SELECT v, (SELECT count(*) FROM w WHERE hit IS NULL AND id = v::int) FROM docs;
SELECT v, (SELECT count(*) FROM w WHERE id = v::int) FROM docs;
