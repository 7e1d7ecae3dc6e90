-- What a directory holds when it is saved. Each paragraph is one query, and a line `\on NAME` before it switches to
-- that connection. The connection `loader` then starts a COPY into `loaded`, and the server is killed.

-- Every kind of definition
CREATE DATABASE other;

CREATE ROLE reader;
CREATE ROLE clerk LOGIN PASSWORD 'fixture' CONNECTION LIMIT 3 VALID UNTIL '2100-01-01 00:00+00' IN ROLE reader;
ALTER DATABASE other SET work_mem = '7MB';
CREATE SCHEMA shop;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (n int, word text);
CREATE DOMAIN digit AS int DEFAULT 7 NOT NULL CHECK (VALUE BETWEEN 0 AND 9);
CREATE SEQUENCE ticket START 100 INCREMENT 5;
CREATE FUNCTION twice(n int DEFAULT 4) RETURNS int IMMUTABLE STRICT RETURN n * 2;
CREATE FUNCTION words(text) RETURNS SETOF text LANGUAGE sql AS $$SELECT unnest(string_to_array($1, ' '))$$;
CREATE TABLE shop.maker (id serial PRIMARY KEY, name text COLLATE "en-US-x-icu" NOT NULL UNIQUE, obsolete int);
CREATE TABLE shop.part (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    maker int REFERENCES shop.maker ON DELETE CASCADE DEFERRABLE,
    price numeric(8, 2) DEFAULT 1.5 CHECK (price > 0),
    doubled numeric GENERATED ALWAYS AS (price * 2) STORED
);
CREATE INDEX dear ON shop.part ((price + 1) DESC NULLS LAST, id) INCLUDE (maker) WHERE price > 2;
GRANT USAGE ON SCHEMA shop TO reader;
GRANT SELECT, UPDATE (price) ON shop.part TO reader WITH GRANT OPTION;
ALTER DEFAULT PRIVILEGES FOR ROLE clerk IN SCHEMA shop GRANT SELECT ON TABLES TO reader;
COMMENT ON TABLE shop.part IS 'What we sell';
INSERT INTO shop.maker (name, obsolete) VALUES ('Émile', 1), ('abel', 2), ('Zoe', 3);
INSERT INTO shop.part (maker, price) SELECT n % 3 + 1, n * 1.25 FROM generate_series(1, 9) n;
ALTER TABLE shop.maker DROP obsolete, ADD country text DEFAULT 'France';

ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';

-- Stored queries
CREATE VIEW totals AS
    SELECT m.name, count(*) FILTER (WHERE price > 2) AS dear, sum(DISTINCT price) AS total,
           rank() OVER (ORDER BY sum(price) DESC ROWS UNBOUNDED PRECEDING) AS place
    FROM shop.maker m LEFT JOIN shop.part p ON p.maker = m.id
    WHERE EXISTS (SELECT FROM shop.part WHERE maker = m.id) AND m.id IN (SELECT generate_series(1, 3))
    GROUP BY m.name HAVING count(*) > 0 ORDER BY total LIMIT 5;
CREATE VIEW expressions AS
    WITH RECURSIVE r(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM r WHERE n < 3)
    SELECT CASE n WHEN 1 THEN 'one' ELSE n::text END AS a, coalesce(nullif(n, 2), greatest(n, 9)) AS b,
           (ARRAY[n, twice(n)])[2] AS c, (ROW(n, word)::pair).word AS d, (n, 1) < (2, 2) AS e,
           n = ANY ('{1,3}') OR NOT n IS DISTINCT FROM 0 AS f, 'calm'::mood AS g, n::digit AS h, (n > 1) IS TRUE AS i
    FROM r, LATERAL words('x y') WITH ORDINALITY w(word, place) WHERE place = 2;
CREATE VIEW cheap AS SELECT id, price FROM shop.part WHERE price < 3 WITH CHECK OPTION;
CREATE FUNCTION rename_maker(which int, new text) RETURNS text BEGIN ATOMIC
    UPDATE shop.maker SET name = new WHERE id = which RETURNING name;
END;

-- Every type, in a row and in an index
CREATE TABLE every_type (
    bool bool, int2 int2, int4 int4, int8 int8, float4 float4, float8 float8, number numeric, scaled numeric(10, 3),
    text text, varchar varchar(9), padded char(5), letter "char", name name, bytea bytea,
    date date, time time, timetz timetz, timestamp timestamp, timestamptz timestamptz, interval interval,
    uuid uuid, inet inet, cidr cidr, jsonb jsonb, lsn pg_lsn, oid oid, tid tid, xid8 xid8,
    regclass regclass, regtype regtype, regproc regproc, regprocedure regprocedure, regnamespace regnamespace,
    regrole regrole, regoper regoper, regoperator regoperator, regcollation regcollation,
    mood mood, pair pair, digit digit, numbers int[], texts text[],
    json json, jsonpath jsonpath, xid xid, cid cid, aclitem aclitem
);
INSERT INTO every_type VALUES (
    true, 12, 123456, 12345678901, 1.5, 2.5e-10, 12345678901234567890123456789012345678901234.50, 1234.567,
    'héllo', 'short', 'ab', 'x', 'a name', '\x00ff01',
    '2024-02-29', '13:14:15.678', '13:14:15+05:30', '2024-02-29 13:14:15.678', '2024-02-29 13:14:15+02', '1 year 2 days 03:00',
    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '192.168.0.1/24', '2001:db8::/32', '{"b": [1, 2.50, null, true], "a": "é"}',
    '16/B374D848', 4000000000, '(7,3)', '12345678901',
    'shop.part', 'mood', 'twice', 'words(text)', 'shop', 'reader', '0', '0', '"C"',
    'calm', (1, 'one'), 3, '[0:1][1:2]={{1,2},{3,NULL}}', '{a,"b c",NULL}',
    '{"b": 1,  "b": 2}', 'strict $.a[*] ? (@ > 1)', '77', '5', 'reader=r/postgres'
);
INSERT INTO every_type (
    bool, int2, int4, int8, float4, float8, number, scaled, text, padded, bytea, date, time, timestamp, timestamptz, interval,
    inet, jsonb, pair, numbers
) VALUES (
    false, -32768, -2147483648, -9223372036854775808, 'NaN', '-Infinity', '-Infinity', 'NaN', '', '', '', '0044-03-15 BC', '24:00',
    'infinity', '-infinity', '-1 month', '::1', '7', (NULL, NULL), '{}'
);
INSERT INTO every_type DEFAULT VALUES;
CREATE INDEX ON every_type (
    bool, int2, int4, int8, float4, float8, number, scaled, text, varchar, padded, letter, name, bytea,
    date, time, timetz, timestamp, timestamptz, interval
);
CREATE INDEX ON every_type (
    uuid, inet, cidr, jsonb, lsn, oid, tid, xid8, regclass, mood, pair, digit, numbers, texts,
    int4 DESC, text DESC NULLS LAST, float8 NULLS FIRST
);

CREATE TABLE churn (id int PRIMARY KEY, body text);
INSERT INTO churn SELECT n, repeat('x', 100) FROM generate_series(1, 200) n;
CREATE TABLE doomed AS SELECT 1 AS n;
CREATE TABLE spared AS SELECT 2 AS n;
CREATE TABLE loaded (id int PRIMARY KEY, body text);
CREATE UNLOGGED TABLE unlogged AS SELECT 3 AS n;
ANALYZE shop.part;

-- The checkpoint saves an open transaction, and garbage that a snapshot keeps.
\on reader
BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE spared;

\on writer
CREATE TEMP TABLE temporary AS SELECT 4 AS n;

BEGIN; UPDATE churn SET body = 'uncommitted' WHERE id = 1;

\on main
DELETE FROM churn WHERE id BETWEEN 100 AND 120;

CHECKPOINT;

-- Every kind of log record: splits, large values, loads that commit and fail, drops and purge
\on reader
COMMIT;

\on main
INSERT INTO churn SELECT n, 'split' FROM generate_series(201, 1500) n;
INSERT INTO churn VALUES (-1, repeat('compressible ', 5000));
INSERT INTO churn SELECT -2, string_agg(md5(n::text), '' ORDER BY n) FROM generate_series(1, 600) n;
UPDATE churn SET body = repeat('outgrown', 200) WHERE id IN (2, 3);
UPDATE churn SET body = 'shrunk' WHERE id = 4;
INSERT INTO loaded SELECT n, repeat('y', 500) FROM generate_series(1, 1000) n;
DROP TABLE doomed;
SELECT nextval('ticket'), rename_maker(3, 'Zoë');

BEGIN; INSERT INTO loaded SELECT -n, repeat('z', 500) FROM generate_series(1, 1000) n; ROLLBACK;

DELETE FROM churn WHERE id > 600;

VACUUM;

\on reader
BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE every_type;

\on main
DELETE FROM churn WHERE id BETWEEN 300 AND 320;

-- Every kind of undo record that a rollback acts on
\on writer
INSERT INTO churn VALUES (0, 'uncommitted');
UPDATE churn SET id = 9999 WHERE id = 5;
DELETE FROM churn WHERE id IN (-2, 6);
CREATE TABLE unborn AS SELECT generate_series(1, 2000) AS n;
CREATE INDEX ON unborn (n);
DROP TABLE spared;
