-- Order.
CREATE TABLE word (w text COLLATE "en-x-icu" PRIMARY KEY, plain text, padded char(4) COLLATE "de-x-icu");
INSERT INTO word SELECT w, w, w FROM unnest('{a,A,ä,Ä,b,B,z,Z,å,ö,ab,"a b",a-c,10,9,_x,ch,cz,d,ñ,nz,""}'::text[]) w;
SELECT string_agg(w, ' ' ORDER BY w), string_agg(w, ' ' ORDER BY plain), string_agg(w, ' ' ORDER BY padded DESC) FROM word;
SELECT string_agg(w, ' ' ORDER BY w COLLATE "sv-x-icu") AS sv, string_agg(w, ' ' ORDER BY w COLLATE "cs-x-icu") AS cs,
    string_agg(w, ' ' ORDER BY w COLLATE "es-x-icu") AS es, string_agg(w, ' ' ORDER BY w COLLATE "da-x-icu") AS da,
    string_agg(w, ' ' ORDER BY plain COLLATE unicode) AS root, string_agg(w, ' ' ORDER BY w COLLATE "C") AS c FROM word;
SELECT w FROM word ORDER BY w LIMIT 9;
SELECT w FROM word WHERE w > 'a' AND w <= 'B' ORDER BY 1 DESC;
SELECT w FROM word WHERE w = 'ä' OR w IN ('Z', 'å') OR w LIKE 'c%' ORDER BY w;
SELECT w FROM word WHERE w ~>=~ 'z' ORDER BY w COLLATE "C";
SELECT min(w), max(w), max(plain), max(padded), max(ARRAY[w]) FROM word WHERE w > '9';
SELECT min(w), max(w) FROM word;
SELECT DISTINCT left(w, 1) FROM word ORDER BY 1;
SELECT DISTINCT ON (lower(w)) w FROM word ORDER BY lower(w), w DESC;
SELECT left(w, 1), count(*) FROM word GROUP BY 1 ORDER BY 1 LIMIT 7;
SELECT w FROM word WHERE w < 'b' UNION SELECT 'Y' UNION SELECT 'y' ORDER BY 1;
SELECT * FROM (VALUES ('b' COLLATE unicode), ('A'), ('a'), ('B'), (NULL)) v ORDER BY 1 NULLS FIRST;
SELECT w FROM (SELECT w || '' AS w FROM word OFFSET 0) s WHERE w >= 'ö' ORDER BY w;
SELECT array_agg(DISTINCT left(w, 1)), percentile_disc(0.5) WITHIN GROUP (ORDER BY w) FROM word;
SELECT w, rank() OVER (ORDER BY w), max(w) OVER (ORDER BY plain) FROM word WHERE w BETWEEN 'a' AND 'B' ORDER BY 2;
SELECT w FROM word WHERE w > 'd' ORDER BY ROW(1, w), ARRAY[w];
SELECT greatest(w, 'B'), least(w, 'B', NULL), w < ANY ('{B}'), (w, 1) < ('B', 0), w < ALL (SELECT 'B') FROM word WHERE w = 'a';
SELECT 'a' < 'B', 'a' < 'B' COLLATE unicode, 'é' = U&'e\0301' COLLATE unicode, 'é' > U&'e\0301' COLLATE unicode;
SET work_mem = 64;
SELECT md5(string_agg(w, '')) FROM (SELECT w || n AS w FROM word, generate_series(1, 200) n ORDER BY 1) s;
CREATE TABLE early (w text COLLATE unicode CHECK (w < 'C'));
INSERT INTO early VALUES ('b');
INSERT INTO early VALUES ('d');
CREATE INDEX ON word (plain COLLATE "fr-x-icu") WHERE w < 'C';
SELECT pg_get_indexdef('word_plain_idx'::regclass);
SELECT w FROM word WHERE w < 'C' AND plain > 'A' COLLATE "fr-x-icu" ORDER BY plain COLLATE "fr-x-icu";

-- Case.
CREATE VIEW sample AS SELECT 'éCOLE straße ΟΔΟΣ o''neil i-İı x_y' AS s;
SELECT upper(s), lower(s), initcap(s), casefold(s) FROM sample
UNION ALL SELECT upper(u), lower(u), initcap(u), casefold(u) FROM (SELECT s COLLATE "C" FROM sample) c (u);
SELECT upper(s), lower(s), initcap(s), casefold(s) FROM (SELECT s COLLATE unicode FROM sample) c;
SELECT upper(s), lower(s), initcap(s), casefold(s) FROM (SELECT s COLLATE "tr-x-icu" FROM sample) c;
SELECT upper(s), lower(s), initcap(s), casefold(s) FROM (SELECT s COLLATE pg_c_utf8 FROM sample) c;
SELECT upper(s), lower(s), initcap(s), casefold(s) FROM (SELECT s COLLATE pg_unicode_fast FROM sample) c;
SELECT w ILIKE 'Ä', plain ILIKE 'Ä', w ~* 'Ä', plain ~* 'Ä', w ~ '^\w$', plain ~ '^\w$', w ~ '[[:upper:]]', w ~ '\W'
FROM word WHERE w = 'ä';
SELECT regexp_replace('día 1, año 2' COLLATE "es-x-icu", '[[:alpha:]]+', '<\&>', 'g');

-- Which collation applies.
SELECT collation for (w), collation for (plain), collation for (w || plain), collation for (w || padded) FROM word LIMIT 1;
SELECT collation for (1);
SELECT count(*) FROM word WHERE w < padded::text;
SELECT count(*) FROM word WHERE w < padded::text COLLATE "C";
SELECT 'a' COLLATE "en-x-icu" < 'b' COLLATE "de-x-icu";
SELECT 'a' COLLATE "qq-x-icu";
SELECT collprovider, colllocale, collencoding FROM pg_collation WHERE collname IN ('unicode', 'sr-Latn-RS-x-icu');
SELECT collation_name FROM information_schema.columns WHERE table_name = 'word';

-- DISTINCT sorts rows by the collations of their fields.
SELECT array_agg(DISTINCT ROW(x COLLATE "en-x-icu", 1)), array_agg(DISTINCT ROW(ROW(x COLLATE "en-x-icu")))
    FROM unnest('{b,A,a,B,a}'::text[]) x;
