-- Definitions print back as PostgreSQL prints them.
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE pair AS (x int, y text);
CREATE DOMAIN positive AS numeric(5, 1) CHECK (VALUE > 0);
CREATE TABLE t (
    a int PRIMARY KEY DEFAULT -1, b bigint DEFAULT 1, n numeric(6, 2) DEFAULT 0, f float8 DEFAULT 1.5,
    s text DEFAULT 'it''s', v varchar(5) DEFAULT 'x', c char(2) DEFAULT 'y', "Odd name" bool DEFAULT true,
    d date DEFAULT CURRENT_DATE, ts timestamp(0) DEFAULT now(), tz timestamptz DEFAULT CURRENT_TIMESTAMP(3),
    m mood DEFAULT 'ok', r int[] DEFAULT '{}', j jsonb DEFAULT '{"a": 1}', p pair, q positive DEFAULT 1,
    i interval DEFAULT interval '1 day', w varchar(3) DEFAULT 'abc'::varchar(3), z text DEFAULT 'a' || 1,
    CHECK (a BETWEEN 1 AND 9 OR NOT b > 2 AND n <> 0.5), CHECK (v IN ('a', 'b')), CHECK (a NOT IN (1, 2)),
    CHECK ((a + b) * 2 - (a - b) > -a), CHECK (s LIKE 'a%' AND v ~ 'b' AND length(c) > 0), CHECK (n::int IS DISTINCT FROM a),
    CHECK (CASE WHEN a > 0 THEN b END IS NOT NULL), CHECK (r[1] = (p).x AND r[1:2] <> ARRAY[a, 2]),
    CHECK (coalesce(f, 0) < greatest(a, 1.5) AND nullif(s, '') > 'a' COLLATE "C"), CHECK ((a, b) < (1, 2)),
    CHECK (extract(year FROM d) > 2000 AND trim(s) = substring(v FROM 2) AND tz AT TIME ZONE 'UTC' > ts),
    CHECK (s::varchar(2) = a::text AND b::positive > 1 AND m = ANY ('{ok}')),
    UNIQUE NULLS NOT DISTINCT (b, "Odd name") INCLUDE (s)
);
CREATE TABLE u (a int, k int, e text, FOREIGN KEY (a) REFERENCES t MATCH FULL ON UPDATE CASCADE ON DELETE SET NULL (a) INITIALLY DEFERRED);
ALTER TABLE u ADD CHECK (k > 0) NOT VALID;
CREATE UNIQUE INDEX ON u (lower(e) text_pattern_ops, (k + 1) DESC NULLS LAST, e COLLATE "C" NULLS FIRST) WITH (fillfactor = 70) WHERE k IS NOT NULL;
CREATE INDEX ON t ((j ->> 'a'), (a::text), upper(v));
SELECT adnum, pg_get_expr(adbin, adrelid), pg_get_expr(adbin, adrelid, true) FROM pg_attrdef ORDER BY 1;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 2200;
SELECT pg_get_constraintdef(oid, true) FROM pg_constraint WHERE connamespace = 2200;
SELECT pg_get_indexdef(indexrelid), pg_get_indexdef(indexrelid, 0, true), pg_get_indexdef(indexrelid, 2, true)
  FROM pg_index WHERE indrelid IN ('t'::regclass, 'u'::regclass);

CREATE VIEW v1 (one) AS SELECT DISTINCT a, 'x' AS label, b + 1, CASE m WHEN 'ok' THEN 1 ELSE 2 END FROM t WHERE b > 0 ORDER BY 3 DESC, a LIMIT 5 OFFSET 1;
CREATE VIEW v2 AS SELECT t.a, count(*), sum(DISTINCT k) FILTER (WHERE k > 0), string_agg(e, ',' ORDER BY e DESC)
  FROM t LEFT JOIN u ON u.a = t.a AND k > 1 JOIN (SELECT 1 AS b) o USING (b), generate_series(1, 3) g GROUP BY t.a, lower(e) HAVING max(k) > 1;
CREATE VIEW v3 AS SELECT a, (SELECT max(k) FROM u WHERE u.a = t.a), ARRAY(SELECT k FROM u) AS ks FROM t
  WHERE EXISTS (SELECT 1 FROM t) AND a IN (SELECT k FROM u) AND (a, s) NOT IN (SELECT k, e FROM u) AND b > ALL (SELECT 1);
CREATE VIEW v4 AS SELECT a FROM t UNION SELECT k FROM u UNION ALL (SELECT 1 INTERSECT SELECT 2) EXCEPT (SELECT b FROM t LIMIT 1) ORDER BY 1;
CREATE VIEW v5 AS WITH RECURSIVE r (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM r WHERE n < 3), o AS MATERIALIZED (SELECT 1 AS x)
  SELECT n, x, y FROM r CROSS JOIN o, (VALUES (1, 'a'), (2, 'b')) AS l (i, y);
CREATE VIEW v6 AS SELECT DISTINCT ON (a) a, rank() OVER w, sum(k) OVER (PARTITION BY e ORDER BY k ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
  FROM u WINDOW w AS (ORDER BY k);
CREATE VIEW v7 AS SELECT x.k, i.*, y.* FROM u x, unnest(ARRAY[x.k]) WITH ORDINALITY i (item), jsonb_to_record('{}') y (f int) FOR UPDATE OF x;
CREATE VIEW v8 AS WITH u AS (SELECT 1 AS k) SELECT x.k, row_to_json(x), x AS whole, jsonb_set('{}', '{a}', '1') FROM public.u x, u;
ALTER TABLE u RENAME e TO renamed;
SELECT pg_get_viewdef(oid) FROM pg_class WHERE relkind = 'v' AND relnamespace = 2200 ORDER BY relname;
SELECT pg_get_viewdef(oid, true) FROM pg_class WHERE relkind = 'v' AND relnamespace = 2200 ORDER BY relname;

CREATE FUNCTION f1(a int, VARIADIC b text[] DEFAULT '{}') RETURNS TABLE (x int, y mood) LANGUAGE sql STABLE STRICT AS $$SELECT 1, 'ok'::mood$$;
CREATE FUNCTION f2(int, int) RETURNS bigint IMMUTABLE PARALLEL SAFE COST 5 RETURN $1 + $2;
CREATE FUNCTION f3(wanted int) RETURNS SETOF int BEGIN ATOMIC SELECT k FROM u WHERE a = wanted; END;
CREATE FUNCTION f4(x int) RETURNS int BEGIN ATOMIC
  INSERT INTO u (a, k) VALUES (x, 1); INSERT INTO u SELECT a FROM t; INSERT INTO u DEFAULT VALUES; /**/
  INSERT INTO t (a) VALUES (1), (2) ON CONFLICT (a) DO UPDATE SET b = excluded.b WHERE t.b > 0; /**/
  UPDATE t SET r[1] = x, p.y = 'a' FROM u WHERE u.a = t.a; /**/
  MERGE INTO u USING t ON u.a = t.a WHEN MATCHED AND b > 0 THEN DELETE WHEN NOT MATCHED THEN INSERT (a) VALUES (t.a); /**/
  DELETE FROM u USING t WHERE u.a = x RETURNING k; END;
SELECT pg_get_functiondef(oid), pg_get_function_identity_arguments(oid) FROM pg_proc WHERE pronamespace = 2200 ORDER BY proname;

SET search_path = '';
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adnum = 12;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' AND connamespace = 2200;
SELECT pg_get_viewdef('public.v6'), pg_get_viewdef('public.t'), pg_get_indexdef(0), pg_get_constraintdef(0);
