CREATE TYPE pair AS (x int, y text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE doc (id int, j jsonb);
INSERT INTO doc VALUES (0, NULL), (1, '{"n": 5, "s": "abc", "t": true, "z": null, "a": [1, 2], "o": {"x": 1, "y": "b"}}'),
    (2, '{"n": -1.5, "s": "7", "a": []}');

SELECT id, JSON_EXISTS(j, '$.a[*] ? (@ > $least)' PASSING id AS least), JSON_EXISTS(j, 'strict $.t'),
    JSON_EXISTS(j, 'strict $.t' UNKNOWN ON ERROR), JSON_EXISTS(j, 'strict $.t' TRUE ON ERROR) FROM doc;
SELECT JSON_EXISTS(j, 'strict $.t' ERROR ON ERROR) FROM doc;
SELECT JSON_EXISTS(j, '$ ? (@.n > $missing)') FROM doc;

SELECT id, JSON_VALUE(j, '$.n'), JSON_VALUE(j, '$.n' RETURNING int), JSON_VALUE(j, '$.t'), JSON_VALUE(j, '$.z'),
    JSON_VALUE(j, '$.a'), JSON_VALUE(j, '$.n' RETURNING numeric(4, 2)) FROM doc;
SELECT id, JSON_VALUE(j, '$.a[*]' RETURNING int DEFAULT 0 ON EMPTY DEFAULT -1 ON ERROR),
    JSON_VALUE(j, '$.s' RETURNING varchar(2)), JSON_VALUE(j, '$.n' RETURNING positive DEFAULT 9 ON ERROR) FROM doc;
SELECT JSON_VALUE('"abc"', '$' RETURNING jsonb);
SELECT JSON_VALUE('{"d": "2024-02-29"}', '$.d' RETURNING date), JSON_VALUE('1', '$ + $a' PASSING 2 AS a, 'x' AS "B");
SELECT JSON_VALUE(j, '$.missing' ERROR ON EMPTY) FROM doc;
SELECT JSON_VALUE(j, '$.a[*]' ERROR ON ERROR) FROM doc;
SELECT JSON_VALUE(j, '$.a' ERROR ON ERROR) FROM doc;
SELECT JSON_VALUE(j, '$.s' RETURNING int ERROR ON ERROR) FROM doc;

SELECT id, JSON_QUERY(j, '$.a'), JSON_QUERY(j, '$.a[*]'), JSON_QUERY(j, '$.a[*]' WITH WRAPPER EMPTY ARRAY ON EMPTY),
    JSON_QUERY(j, '$.n' WITH CONDITIONAL ARRAY WRAPPER), JSON_QUERY(j, '$.a[*]' EMPTY OBJECT ON ERROR) FROM doc;
SELECT id, JSON_QUERY(j, '$.s' RETURNING text), JSON_QUERY(j, '$.s' RETURNING text OMIT QUOTES),
    JSON_QUERY(j, '$.s' OMIT QUOTES ON SCALAR STRING), JSON_QUERY(j, '$.a' RETURNING int[]),
    JSON_QUERY(j, '$.o' RETURNING pair), JSON_QUERY(j, '$.z') FROM doc;
SELECT JSON_QUERY(j, '$.a[*]' ERROR ON ERROR) FROM doc;
SELECT JSON_QUERY(j, '$.s' WITH WRAPPER OMIT QUOTES) FROM doc;

SELECT id, t.* FROM doc, JSON_TABLE(j, '$' COLUMNS (
    n numeric, word text PATH '$.s', a int[], o pair, whole jsonb PATH '$.o', has int EXISTS PATH '$.t',
    quoted text FORMAT JSON PATH '$.s', other text DEFAULT 'none' ON EMPTY)) t;
SELECT *, row_number() OVER () FROM JSON_TABLE(
    '[{"k": 1, "a": [1, 2], "b": [{"c": [3, 4]}, {}], "d": [5]}, {"k": 2}, {"k": 3}]', '$[*] ? (@.k < $end)' AS top
    PASSING 3 AS end
    COLUMNS (
        place FOR ORDINALITY,
        NESTED '$.a[*]' COLUMNS (a int PATH '$'),
        k int,
        NESTED PATH '$.b[*]' COLUMNS (b FOR ORDINALITY, NESTED '$.c[*]' COLUMNS (c int PATH '$ + $end')),
        NESTED '$.d[*]' COLUMNS (d int PATH '$')));
SELECT json_table.* FROM JSON_TABLE('[{"a": 1}, 2]', 'strict $[*].a' COLUMNS (a int PATH '$'));
SELECT * FROM JSON_TABLE('[{"a": 1}, 2]', 'strict $[*].a' COLUMNS (a int PATH '$') ERROR ON ERROR);
SELECT * FROM JSON_TABLE('1', '$' AS a COLUMNS (a int));

SELECT JSON(' {"a": 1, "a": 2}'), JSON('[1]'::jsonb), JSON_SCALAR('a'), JSON_SCALAR(1.50), JSON_SCALAR(NULL),
    JSON_SERIALIZE('{"a":  1}'), JSON_SERIALIZE('[1]'::json RETURNING varchar(9));
SELECT JSON('{"a": 1, "a": 2}' WITH UNIQUE KEYS);

SELECT JSON_QUERY('[1.5, "2", -2.5]', '$[*].integer()' WITH WRAPPER), JSON_QUERY('["1e2", 3]', '$.number()' WITH WRAPPER),
    JSON_QUERY('["no", 2, true]', '$.boolean()' WITH WRAPPER), JSON_QUERY('["a", 1.0, true]', '$.string()' WITH WRAPPER);
SELECT jsonb_path_query('"1.5"', '$.bigint()');
SELECT jsonb_path_query('null', '$.string()');

-- A view's text means what the view does.
CREATE VIEW shown AS SELECT id, JSON_EXISTS(j, 'strict $.t' UNKNOWN ON ERROR), JSON_QUERY(j, '$.a[*]' WITH WRAPPER),
    JSON_VALUE(j, '$.n * $f' PASSING id AS f RETURNING numeric(5, 1) DEFAULT 0 ON EMPTY ERROR ON ERROR), t.*
FROM doc LEFT JOIN JSON_TABLE(j, '$' COLUMNS (o pair, NESTED '$.a[*]' COLUMNS (a int PATH '$'))) t ON true;
SELECT * FROM shown;
SELECT pg_get_viewdef('shown') !~ 'spatedb';
CREATE INDEX ON doc (JSON_VALUE(j, '$.s'));
SELECT id FROM doc WHERE JSON_VALUE(j, '$.s') = 'abc';
