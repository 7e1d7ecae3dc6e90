\verbose
-- Constants and names
SELECT 1_000, 0x1F, 0o17, 0b101, 1., .5, 1e3, 1.5e-1, -2147483648, 2147483648, -9223372036854775808, 9223372036854775808;
SELECT 0xFFFFFFFFFFFFFFFFF, - 0x10;
SELECT 'it''s', E'a\tb\x41\101\u00e9\uD83D\uDE00\'', $$a'b$$, $x$ $$ $x$, U&'d\0061t\+000061', U&'d!0061' UESCAPE '!', N'x';
SELECT 'one' -- comment
  ' two', 1 /* a /* nested */ comment */ + 1;
SELECT 1 AS "Mixed ""Case""", 2 AS U&"\0061", 3 AS select, 4 name, 5 value, 6 AS ÉCOLE;
SELECT 1 AS a234567890123456789012345678901234567890123456789012345678901234567890;

-- Precedence
SELECT 2 + 3 * 4 ^ 2, -2 ^ 2, 2 ^ 3 ^ 2, 7-- 1
  , 1=-1, 1 < 2 IS TRUE, NOT 1 = 2 AND false OR true, 'a' || 1 + 2, 5 BETWEEN 1 AND 2 + 3 = true;
SELECT '{"a": {"b": 1}}'::jsonb -> 'a' ->> 'b' || 'x', 1 OPERATOR(pg_catalog.+) 2 * 3, NULL ISNULL, 1 NOTNULL;
SELECT ((SELECT 1) + 1), ((SELECT 2) UNION (SELECT 2)), (((SELECT 3)) LIMIT 1), 1 IN ((SELECT 1), 2), 1 IN ((SELECT 1));
SELECT 1 UNION SELECT 2 INTERSECT SELECT 3 EXCEPT SELECT 4;
SELECT * FROM ((SELECT 1 a) x JOIN (SELECT 1 b) y JOIN (SELECT 1 c) z ON b = c ON a = b);

-- Types and functions with syntax of their own
SELECT double precision '1.5', char 'abc', 'abc'::char, varchar(2) 'abc', 1::float(24), 1::dec(3, 1), '{1}'::int ARRAY[3];
SELECT timestamp(0) with time zone '2020-01-01 00:00:00.6+00' AT TIME ZONE 'UTC', interval '1' year, interval '1:02' minute to second;
SELECT substring('hello' FROM 2 FOR 2), substring('hello' FOR 2), position('l' IN 'hello'), trim(LEADING 'x' FROM 'xax'),
  overlay('hello' PLACING 'J' FROM 1), extract(year FROM date '2020-02-03'), 'a%' LIKE 'a!%' ESCAPE '!';
SELECT time, position, int FROM (VALUES (1, 2, 3)) AS t (time, position, int);

-- Errors
SELECT 1 +;
SELECT 1 < 2 < 3;
SELECT * FORM t;
SELECT 1 year;
SELECT 123abc;
SELECT 0x;
SELECT 1e+;
SELECT $1a;
SELECT "";
SELECT E'\u12';
SELECT E'\uD83Dx';
SELECT E'\xff';
SELECT U&'\12';
SELECT 1::float(54);
SELECT (SELECT 1 LIMIT 1) LIMIT 1, 2;
(SELECT 1 ORDER BY 1) ORDER BY 1;
SELECT 1 FETCH FIRST 1 ROW WITH TIES;
SELECT count(*) OVER (ROWS BETWEEN CURRENT ROW AND 1 PRECEDING);
SELECT * FROM a.b.c.d;
CREATE TABLE t (a int CHECK (a > 0) DEFERRABLE);
CREATE TABLE t (a int, CHECK (a > 0) DEFERRABLE);
CREATE TABLE t (select int);
CREATE SEQUENCE s START 1 START 2;
SELECT 1; SELEC 2;

\refused
CREATE TRIGGER t BEFORE INSERT ON t EXECUTE FUNCTION f();
\refused
CREATE TABLE t (a int) PARTITION BY HASH (a);
\refused
DO 'BEGIN END';
\refused
SELECT xmlelement(name a);
