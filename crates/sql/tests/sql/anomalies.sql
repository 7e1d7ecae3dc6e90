-- Each anomaly is attempted at each isolation level. The names are Adya's and Bailis's.
--
--                     G0   G1a  G1b  G1c  OTV  PMP  P4   G-single  G2-item  G2
--   READ COMMITTED    no   no   no   no   no   yes  yes  yes       yes      yes
--   REPEATABLE READ   no   no   no   no   no   no   no   no        yes      yes
--   SERIALIZABLE      no   no   no   no   no   no   no   no        no       no
CREATE TABLE stock (shelf int PRIMARY KEY, boxes int);
CREATE FUNCTION restock() RETURNS void LANGUAGE sql AS 'DELETE FROM stock; INSERT INTO stock VALUES (1, 5), (2, 7)';
\levels

-- G0, a write cycle: each shelf ends up with a different last writer.
SELECT restock();
BEGIN; UPDATE stock SET boxes = 100 WHERE shelf = 1;
\on b
BEGIN;
\blocks
UPDATE stock SET boxes = 200 WHERE shelf = 1;
\on main
UPDATE stock SET boxes = 100 WHERE shelf = 2; COMMIT;
\on b
\resume
UPDATE stock SET boxes = 200 WHERE shelf = 2;
COMMIT;
\on main
TABLE stock;

-- G1a and G1b: reading a write that is rolled back, or one that its own transaction replaces.
SELECT restock();
BEGIN; UPDATE stock SET boxes = -1 WHERE shelf = 1;
\on b
BEGIN; TABLE stock;
\on main
ROLLBACK; BEGIN; UPDATE stock SET boxes = -2 WHERE shelf = 1;
\on b
TABLE stock;
\on main
UPDATE stock SET boxes = 6 WHERE shelf = 1; COMMIT;
\on b
TABLE stock; COMMIT;

-- G1c, circular information flow: each reads what the other wrote.
\on main
SELECT restock();
BEGIN; UPDATE stock SET boxes = 100 WHERE shelf = 1;
\on b
BEGIN; UPDATE stock SET boxes = 200 WHERE shelf = 2; SELECT boxes FROM stock WHERE shelf = 1;
\on main
SELECT boxes FROM stock WHERE shelf = 2; COMMIT;
\on b
COMMIT;

-- OTV, an observed transaction vanishes: c sees one of its writes, and then an older value for the other.
\on main
SELECT restock();
BEGIN; UPDATE stock SET boxes = 100;
\on b
BEGIN;
\blocks
UPDATE stock SET boxes = 200 WHERE shelf = 1;
\on main
COMMIT;
\on b
\resume
\on c
BEGIN; SELECT boxes FROM stock WHERE shelf = 1;
\on b
UPDATE stock SET boxes = 200 WHERE shelf = 2;
\on c
SELECT boxes FROM stock WHERE shelf = 2;
\on b
COMMIT;
\on c
TABLE stock; COMMIT;

-- PMP, predicate-many-preceders: a row enters a predicate between two reads.
\on main
SELECT restock();
BEGIN; SELECT * FROM stock WHERE boxes = 9;
\on b
INSERT INTO stock VALUES (3, 9);
\on main
SELECT * FROM stock WHERE boxes > 8; COMMIT;

-- PMP under a write: the delete misses both the row that had seven boxes and the one that now has.
SELECT restock();
BEGIN; UPDATE stock SET boxes = boxes + 2;
\on b
BEGIN;
\blocks
DELETE FROM stock WHERE boxes = 7;
\on main
COMMIT;
\on b
\resume
SELECT * FROM stock WHERE boxes = 7;
COMMIT;

-- P4, a lost update: both read five, and both write one more.
\on main
SELECT restock();
BEGIN; SELECT boxes FROM stock WHERE shelf = 1;
\on b
BEGIN; SELECT boxes FROM stock WHERE shelf = 1;
\on main
UPDATE stock SET boxes = 6 WHERE shelf = 1;
\on b
\blocks
UPDATE stock SET boxes = 6 WHERE shelf = 1;
\on main
COMMIT;
\on b
\resume
COMMIT;

-- An increment is never lost, and a first writer who rolls back is no conflict.
\on main
BEGIN; UPDATE stock SET boxes = boxes + 10 WHERE shelf = 2;
\on b
BEGIN;
\blocks
UPDATE stock SET boxes = boxes + 100 WHERE shelf = 2 RETURNING boxes;
\on main
ROLLBACK; BEGIN;
\on b
\resume
\on main
\blocks
UPDATE stock SET boxes = boxes + 1000 WHERE shelf = 2 RETURNING boxes;
\on b
COMMIT;
\on main
\resume
COMMIT;

-- G-single, read skew: two boxes move while a reader is between the shelves. It looks by key, by predicate, and to write.
SELECT restock();
BEGIN; SELECT boxes FROM stock WHERE shelf = 1;
\on b
UPDATE stock SET boxes = CASE shelf WHEN 1 THEN 3 ELSE 9 END;
\on main
SELECT boxes FROM stock WHERE shelf = 2;
SELECT * FROM stock WHERE boxes % 3 = 0;
DELETE FROM stock WHERE boxes = 7;
COMMIT;

-- G2-item, write skew: each empties a shelf, having seen that the other shelf has boxes.
SELECT restock();
BEGIN; SELECT sum(boxes) FROM stock WHERE shelf IN (1, 2);
\on b
BEGIN; SELECT sum(boxes) FROM stock WHERE shelf IN (1, 2);
\on main
UPDATE stock SET boxes = 0 WHERE shelf = 1;
\on b
UPDATE stock SET boxes = 0 WHERE shelf = 2;
\on main
COMMIT;
\on b
COMMIT;
TABLE stock;

-- G2, the same through a predicate: each adds the only shelf with one box.
\on main
SELECT restock();
BEGIN; SELECT count(*) FROM stock WHERE boxes = 1;
\on b
BEGIN; SELECT count(*) FROM stock WHERE boxes = 1;
\on main
INSERT INTO stock VALUES (3, 1);
\on b
INSERT INTO stock VALUES (4, 1);
\on main
COMMIT;
\on b
COMMIT;
SELECT * FROM stock WHERE boxes = 1;

-- G2 through a reader (Fekete's): c sees b's write but not that of main, which must come before b.
\on main
SELECT restock();
BEGIN; TABLE stock;
\on b
UPDATE stock SET boxes = 8 WHERE shelf = 2;
\on c
TABLE stock;
\on main
UPDATE stock SET boxes = 12 WHERE shelf = 1;
COMMIT;
