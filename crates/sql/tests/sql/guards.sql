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

-- Nothing that may fail, or that has an effect, goes ahead of what is written before it.
CREATE TABLE marked (v text);
CREATE FUNCTION mark(text) RETURNS bool LANGUAGE sql AS 'INSERT INTO marked VALUES ($1) RETURNING true';
CREATE FUNCTION is_positive(text) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT $1::int > 0';
CREATE FUNCTION is_number(text) RETURNS bool LANGUAGE sql IMMUTABLE AS $$SELECT $1 ~ '^\d+$'$$;
SELECT v FROM docs WHERE length(v) % 3 = 0 AND mark(v);
SELECT * FROM marked;
SELECT v FROM docs WHERE upper(k) = 'N' AND is_positive(v);
SELECT v FROM docs WHERE is_number(v) AND v::int > 1;
SELECT v FROM docs WHERE upper(lower(trim(k))) = 'N' AND v::int IN (1, 2, 4, 5, 6, 7);
SELECT v FROM docs WHERE v::int > 1 AND v ~ '^\d+$';
