CREATE TABLE t (n int PRIMARY KEY, label text);

-- Parameters are inferred or declared, and travel in either format.
\parse put : INSERT INTO t VALUES ($1, $2)
\describe S put
\bind - put 1 one
\execute -
\bind - put 0x00000002 null
\describe P -
\execute - 1
\parse - 20 : SELECT n, label FROM t WHERE n <= $1 ORDER BY n
\describe S -
\bind - - 0x0000000000000002 : 1 0
\execute -
\sync

-- Everything between two Syncs is one transaction, and an error skips the rest.
\bind - put 3 three
\execute -
\bind - put 1 again
\execute -
\bind - put 4 four
\execute -
\sync
SELECT * FROM t;

-- A portal gives its rows in pieces, and lasts as long as its transaction.
\parse all : SELECT n FROM t ORDER BY n
\bind p all
\execute p 1
\flush 4
\execute p 1
\execute p 1
\execute p
\sync
\execute p
\sync
BEGIN;
\bind p all
\sync
INSERT INTO t VALUES (5, 'unseen');
\execute p
\bind p all
\sync
\bind - all
\sync
\parse - : ROLLBACK
\bind - -
\execute -
\sync

-- It is a cursor too.
BEGIN;
\bind p all
\sync
MOVE 1 p;
\execute p
\sync
FETCH p;
COMMIT;

-- A write runs to its end whatever the limit.
\parse - : UPDATE t SET label = 'x' RETURNING label
\bind - -
\execute - 1
\sync
SELECT * FROM t;

-- Empty statements, and those that are not queries.
\parse - : -- nothing
\bind - -
\describe P -
\execute -
\parse - : SHOW lock_timeout
\describe S -
\bind - -
\execute -
\sync
\parse - : VACUUM t
\bind - -
\execute -
\sync

-- Mistakes.
\parse put : SELECT 1
\sync
\parse - : SELECT 1; SELECT 2
\sync
\parse - : SELECT $2::int
\sync
\bind - put 1
\sync
\bind - put one 1
\sync
\bind - absent
\sync
\bind - all : 0 0
\sync
\close S absent
\close S put
\describe S put
\sync

-- A statement follows DDL, unless that changes its result.
\parse star : SELECT * FROM t WHERE n = $1
\sync
DROP TABLE t; CREATE TABLE t (n int, label text); INSERT INTO t VALUES (9, 'new');
\bind - star 9
\execute -
\sync
DROP TABLE t; CREATE TABLE t (n int);
\bind - star 9
\sync
DEALLOCATE ALL;
\bind - all
\sync

-- The types of a parameter are inferred again, though the last statement with this text outlived them.
CREATE TABLE migrated (v int);
\parse - : INSERT INTO migrated VALUES ($1)
\sync
\on other
ALTER TABLE migrated ALTER v TYPE text;
\on main
\bind - - 1
\execute -
\sync
\parse - : INSERT INTO migrated VALUES ($1)
\describe S -
\bind - - 007
\execute -
\sync
SELECT * FROM migrated;

-- A query that writes starts when it is executed.
BEGIN;
\parse marking : WITH u AS (UPDATE migrated SET v = v || '!' RETURNING v) SELECT * FROM u ORDER BY v
\bind late marking
\sync
UPDATE migrated SET v = 'x' WHERE v = '1';
\execute late
\sync
COMMIT;
