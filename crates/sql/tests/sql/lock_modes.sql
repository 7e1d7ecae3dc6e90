-- The modes as SQL spells them, and those that statements take. The engine's tests try every pair.
CREATE TABLE parent (id int PRIMARY KEY, note text);
CREATE TABLE child (parent int DEFAULT 1 REFERENCES parent ON DELETE SET DEFAULT);
INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e');
CREATE VIEW held AS SELECT relation::regclass::text, mode FROM pg_locks
    WHERE pid = pg_backend_pid() AND relation IN ('parent'::regclass, 'child'::regclass);

BEGIN;
LOCK child IN ACCESS SHARE MODE; LOCK child IN ROW SHARE MODE; LOCK child IN ROW EXCLUSIVE MODE;
LOCK child IN SHARE UPDATE EXCLUSIVE MODE; LOCK child IN SHARE MODE; LOCK child IN SHARE ROW EXCLUSIVE MODE;
LOCK child IN EXCLUSIVE MODE; LOCK child IN ACCESS EXCLUSIVE MODE;
TABLE held;
ROLLBACK;
BEGIN; INSERT INTO child VALUES (2); TABLE held; ROLLBACK;
BEGIN; ANALYZE child; TABLE held; ROLLBACK;
BEGIN; CREATE INDEX ON child (parent); TABLE held; ROLLBACK;

-- Each row is held in another mode, and each mode takes the rows that it can.
BEGIN;
SELECT id FROM parent WHERE id = 1 FOR KEY SHARE;
SELECT id FROM parent WHERE id = 2 FOR SHARE;
SELECT id FROM parent WHERE id = 3 FOR NO KEY UPDATE;
SELECT id FROM parent WHERE id = 4 FOR UPDATE;
\on other
SELECT id FROM parent FOR KEY SHARE SKIP LOCKED;
SELECT id FROM parent FOR SHARE SKIP LOCKED;
SELECT id FROM parent FOR NO KEY UPDATE SKIP LOCKED;
SELECT id FROM parent FOR UPDATE SKIP LOCKED;
SELECT id FROM parent FOR KEY SHARE NOWAIT;
\on main
ROLLBACK;

-- A new child holds its parent's key, and not its other columns.
BEGIN; INSERT INTO child VALUES (2);
\on other
UPDATE parent SET note = 'free' WHERE id = 2;
\blocks
DELETE FROM parent WHERE id = 2;
\on main
SELECT pg_isolation_test_session_is_blocked(pid, ARRAY[pg_backend_pid()]) AS by_us,
       pg_isolation_test_session_is_blocked(pid, '{}') AS by_nobody
FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid();
COMMIT;
\on other
\resume
TABLE child;
