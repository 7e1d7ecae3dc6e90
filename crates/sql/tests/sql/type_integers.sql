SELECT ' 12 '::int2, '0x7fff_ffff'::int4, '-0b101'::int8, '0o17'::int4, '-9223372036854775808'::int8;
SELECT '32768'::int2;
SELECT '1__0'::int4;
SELECT ''::int8;
SELECT 7 / 2, -7 / 2, 7 % -3, 2::int2 * 3::int8, @ -4, 6 & 3, 6 | 3, 6 # 3, ~5, 1 << 33, 1::int8 << 33, -16 >> 2;
SELECT 2147483647 + 1;
SELECT 200::int2 * 200::int2;
SELECT (-2147483648)::int4 / -1;
SELECT (-9223372036854775808)::int8 % -1;
SELECT 1 / 0;
SELECT 70000::int2;
SELECT gcd(84, -36), lcm(4::int8, 6), lcm(0, 0), to_hex(-1), to_hex(-1::int8), to_bin(10), to_oct(64);
SELECT 2.5::int4, 2.5::float8::int4, 3.5::float8::int4, true::int4, 5::bool, 258::bytea, '\xfffe'::bytea::int2;
SELECT array(SELECT generate_series(9223372036854775805, 9223372036854775807, 2)), array(SELECT generate_series(3, -3, -3));
SELECT generate_series(1, 2, 0);
SELECT 'ye'::bool, ' OF '::bool, true::text, true < false;
SELECT 'o'::bool;
SELECT (-1)::oid, '4294967295'::oid::int4, 23::regtype, '(3,7)'::tid, '1/A'::pg_lsn - '0/FFFFFFFF';
SELECT 4294967296::oid;
SELECT hashint4(1), hashint8(-5000000000), hashint2(-1::int2), hashint8extended(7, 9);
SELECT random(3, 3), random(1.50, 1.5), random() BETWEEN 0 AND 1;
SELECT random(2, 1);
SELECT '1/FF'::pg_lsn + 1, 16 + '0/0'::pg_lsn, '1/0'::pg_lsn - 2.5;
SELECT '0/1'::pg_lsn - 2;

-- Identifiers are read as C reads them.
SELECT '010'::oid, ' 0x1F '::oid, '-01'::oid, '0'::oid, '010'::xid, '010'::regclass::oid, '(010,010)'::tid, '-2147483648'::oid;
SELECT t, pg_input_is_valid(t, 'oid') FROM unnest('{08,1_0,0x,0o7,"",-,+1,4294967295,4294967296,-2147483649}'::text[]) t;

-- A pg_lsn has no sign.
CREATE TABLE positions (at pg_lsn PRIMARY KEY);
INSERT INTO positions VALUES ('FFFFFFFF/FFFFFFFF'), ('0/1'), ('80000000/0'), ('7FFFFFFF/FFFFFFFF');
SELECT at, at - '0/1', at - 1, at > '1/0' FROM positions WHERE at > '0/0' ORDER BY at;
SELECT min(at), max(at) FROM positions;
