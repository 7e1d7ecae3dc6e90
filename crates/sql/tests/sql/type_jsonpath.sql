SELECT p::jsonpath FROM unnest(ARRAY[
    'lax $.a."b c"[*].*', 'strict $[0, 1 to last - 1].**{2 to last}', '$.a + -$x * (2 - -1.50e1)', '(1).type()', '($.a + 1).abs()',
    '$ ? (@.a == 1 && !(@.b <> "x\"") || exists (@.c))', '($ > 1) is unknown', '$ like_regex "^a" flag "qi"', '$ starts with $"p q"'
]) p;
SELECT '$.'::jsonpath;
SELECT '@'::jsonpath;
SELECT '$ ? (@.a)'::jsonpath;
SELECT ''::jsonpath;
\refused
SELECT '$.datetime()'::jsonpath;
CREATE TABLE t (j jsonb);
INSERT INTO t VALUES ('{"a": [{"n": 1, "s": "Ab"}, {"n": -2.5, "s": null}, 3, [4]], "b": {"c": "7.5"}}');
SELECT p, jsonb_path_query_array(j, p::jsonpath, '{"x": 0}') FROM t, unnest(ARRAY[
    '$.a.n', '$.a[last]', '$.a[-1 to 0, 2, 9]', '$.b[0].*', '$.**.n', '$.**{last}', 'strict $.**{2}.n', '$.a ? (@.n > $x).s', '-$.a.n',
    '$.a[*] ? (@.s != null).n', '$.a[*] ? ((@ > 3) is unknown).type()', '$.a.s ? (@ like_regex "^a" flag "i")', '$.a.s starts with "A"',
    '$.a.size() * 2 % 3', '$.a.n.floor().abs()', '$.b.c.double().ceiling()', 'exists ($.z)', '$.a.s == 1', 'strict $.a[*] > 0'
]) p;
SELECT jsonb_path_query(j, 'strict $.a[*].n', silent => true) FROM t;
SELECT jsonb_path_query_first(j, 'strict $.a[*].n') FROM t;
SELECT jsonb_path_query_first(j, '$.a.n + 1') FROM t;
SELECT jsonb_path_exists(j, '$ ? (@ == $y)') FROM t;
SELECT jsonb_path_match(j, '$.a') FROM t;
SELECT j @? '$.a[*] ? (@ == 3)', j @? 'strict $.z', j @@ '$.a.n < 0', j @@ '$.a' FROM t;
SELECT jsonb_path_query_array_tz('[1, 2]', '$[*] ? (@ > 1)');
