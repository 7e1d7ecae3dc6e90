SELECT x::json, x::jsonb FROM unnest(ARRAY[' {"b":1, "aa":[1.0,1e2], "b":null} ', '"\u00e9\ud83d\ude00\n"', '-0']) x;
SELECT '{"a":1,}'::json;
SELECT '[01]'::jsonb;
SELECT '"\u0000"'::jsonb;
SELECT '"\ud83d"'::jsonb;
SELECT '[1'::jsonb;
CREATE TABLE t (j json, b jsonb);
INSERT INTO t SELECT x::json, x::jsonb FROM (SELECT '{"a": [1, {"k" : "x,\"y"}, null], "n": 2.50, "z": null}') s (x);
SELECT j -> 'a' -> 1, j #>> '{a,-2,k}', j ->> 'z', json_typeof(j -> 'n'), json_array_length(j -> 'a'), json_strip_nulls(j, true) FROM t;
SELECT b -> 'a' -> 1, b #>> '{a,-2,k}', b #> '{}', b['a'][0], (b -> 'n')::numeric, (b -> 'n')::int4, jsonb_pretty(b) FROM t;
SELECT (b -> 'a')::int4 FROM t;
SELECT e.* FROM t, json_each(j) e;
SELECT e.*, jsonb_object_keys('{"k":1}') FROM t, jsonb_array_elements_text(b -> 'a') e;
SELECT jsonb_each('[]');
SELECT b @> '{"a":[{}],"n":2.5}', b @> '{"a":1}', '[1]'::jsonb @> '1', b ? 'z', b ?| '{q,n}', b ?& '{q,n}' FROM t;
SELECT b - 'a', b #- '{a,1}', (b -> 'a') - -1, b || '{"n":0}', '1'::jsonb || '[2]' FROM t;
SELECT jsonb_set(b, '{a,1,k}', '0'), jsonb_set(b, '{q}', '0', false), jsonb_insert(b, '{a,0}', '0', true), jsonb_set_lax(b, '{a}', NULL, true, 'delete_key') FROM t;
SELECT jsonb_set(b, '{a,k}', '0') FROM t;
UPDATE t SET b['new'][2]['k'] = 'true' RETURNING b -> 'new';
SELECT to_json(r), to_jsonb(r), row_to_json(r, true)
FROM (SELECT 1.50 AS n, 'NaN'::float8 AS f, '2001-02-03 04:05Z'::timestamptz AS t, '{{1},{2}}'::int4[] AS a, '{"x" :1}'::json AS j) r;
SELECT json_build_object('a', 1, 2, NULL), jsonb_build_array(1, 'x', ROW(true)), json_object('{a,1,b,NULL}');
SELECT json_build_object(NULL, 1);
SELECT json_agg(n), json_agg(ROW(n)), jsonb_agg(n), json_object_agg(n, -n), jsonb_object_agg_strict(n, nullif(n, 1)) FROM generate_series(1, 2) n;
CREATE TYPE pair AS (a int4[], b text);
SELECT jsonb_populate_record(ROW('{0}', 'kept')::pair, '{"a":[[1],["2"]],"c":0}');
SELECT * FROM json_populate_recordset(NULL::pair, '[{"b":{"x": 1}},{"a":"{5}"}]');
SELECT * FROM jsonb_to_recordset('[{"id":1,"p":{"b":"x"}},{"id":"2"}]') AS r (id int8, p pair);
SELECT * FROM json_to_record('{"a":1}') AS r (a int4[]);
SELECT x FROM unnest('{"{}","[1]","[]",true,2,null,"\"s\""}'::jsonb[]) x ORDER BY x;
SELECT * FROM json_populate_record(ROW(1), '{}') AS r (a int4);
SELECT * FROM jsonb_populate_record(NULL::record, '{"a":2}') AS r (a int4);

-- The standard's constructors.
SELECT JSON_OBJECT('a': 1, 2 VALUE NULL, 'c': '[1]' FORMAT JSON), JSON_OBJECT('b': 1, 'a': NULL ABSENT ON NULL RETURNING jsonb),
    JSON_OBJECT(), JSON_OBJECT('a': JSON_ARRAY() RETURNING text);
SELECT JSON_OBJECT('a': 1, 'a': NULL ABSENT ON NULL WITH UNIQUE KEYS);
SELECT JSON_OBJECT(NULL: 1);
SELECT JSON_ARRAY(1, NULL, 'x', ARRAY[2]), JSON_ARRAY(1, NULL NULL ON NULL RETURNING jsonb), JSON_ARRAY(RETURNING jsonb);
SELECT JSON_ARRAYAGG(v ORDER BY k), JSON_ARRAYAGG(v NULL ON NULL RETURNING jsonb) FILTER (WHERE k > 1),
    JSON_OBJECTAGG(k: v), JSON_OBJECTAGG(k VALUE v ABSENT ON NULL WITH UNIQUE RETURNING jsonb)
FROM (VALUES (1, 'a'), (2, NULL), (3, 'c')) t (k, v);
SELECT JSON_OBJECTAGG(n % 2: n WITH UNIQUE KEYS RETURNING jsonb) FROM generate_series(1, 3) n;
SELECT t, t IS JSON, t IS NOT JSON SCALAR, t IS JSON ARRAY, t IS JSON OBJECT WITH UNIQUE KEYS
FROM (VALUES ('1'), (' []'), ('{"a": 1}'), ('{"a": {"b": 1, "b": 2}}'), ('{'), (''), (NULL)) v (t);
CREATE VIEW constructed AS SELECT JSON_OBJECT('a': 1 ABSENT ON NULL), JSON_ARRAY(1, 2 NULL ON NULL), '[]'::jsonb IS JSON ARRAY AS is;
SELECT pg_get_viewdef('constructed');
