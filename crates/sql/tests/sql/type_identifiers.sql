-- An xid8 is read as C reads an unsigned number.
SELECT '010'::xid8, '0x1F'::xid8, ' +9 '::xid8, '-0'::xid8, '9223372036854775807'::xid8;
SELECT '08'::xid8;
SELECT '1_000'::xid8;
SELECT '18446744073709551616'::xid8;
\refused
SELECT '9223372036854775808'::xid8;
\refused
SELECT '-1'::xid8;

-- A shorter oidvector comes first, but an int2vector sorts as an array.
CREATE TABLE vectors (o oidvector PRIMARY KEY, i int2vector);
INSERT INTO vectors VALUES ('2', '2'), ('1 2', '1 2'), ('', ''), ('1 1 1', '1 1 1'), ('3', '3');
SELECT o FROM vectors ORDER BY o;
SELECT o FROM vectors ORDER BY o DESC LIMIT 1;
SELECT i FROM vectors ORDER BY i;
SELECT o FROM vectors WHERE o > '2';
SELECT o FROM vectors WHERE o = '1 2';
SELECT o, rank() OVER (ORDER BY o), (o, 1) < ('1 2', 1) FROM vectors;
SELECT string_agg(o::text, ',' ORDER BY o), array_agg(DISTINCT ROW(o)) FROM vectors;

-- A vector's binary form has one dimension, from zero, and no NULLs.
\parse - : SELECT ''::oidvector, ''::int2vector, '1 2'::oidvector, '1 2'::int2vector
\bind - - : 1
\execute -
\sync
\parse vector 22 : SELECT $1
\bind - vector 0x0000000100000000000000150000000100000000000000020007
\execute -
\sync
\bind - vector 0x0000000100000000000000150000000100000001000000020007
\execute -
\sync
\bind - vector 0x0000000100000001000000150000000100000000ffffffff
\execute -
\sync
