CREATE TABLE t (n int PRIMARY KEY);
CREATE TABLE u (n int);
INSERT INTO t VALUES (1), (2);

-- Table locks, and their release by an error.
BEGIN;
LOCK TABLE t IN SHARE MODE;
SAVEPOINT a;
LOCK u;
\on other
SELECT count(*) FROM t;
BEGIN;
LOCK t IN ROW EXCLUSIVE MODE NOWAIT;
ROLLBACK;
\blocks
SELECT count(*) FROM u;
\on main
SELECT state, wait_event_type, query FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid();
SELECT relation::regclass, mode, granted FROM pg_locks WHERE relation IN ('t'::regclass, 'u'::regclass) AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
LOCK absent;
\on other
\resume

-- Ways to stop waiting.
SET lock_timeout = 10;
DELETE FROM t;
RESET lock_timeout;
SET statement_timeout = 200;
DELETE FROM t;
RESET statement_timeout;
\blocks
DELETE FROM t;
\cancel
\resume
\blocks
DELETE FROM t;
\on third
SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock';
\on other
\resume
\blocks
DELETE FROM t;
\on third
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock';
SELECT pg_cancel_backend(-1);
\on other
\resume
\on main
ROLLBACK;

-- Advisory locks count, and those of a session ignore transactions.
BEGIN;
SELECT pg_advisory_lock(1), pg_advisory_lock(1), pg_advisory_xact_lock(2), pg_advisory_lock_shared(0, 3);
ROLLBACK;
\on other
SELECT pg_try_advisory_lock(1), pg_try_advisory_xact_lock(2), pg_try_advisory_xact_lock(3);
SELECT pg_try_advisory_lock(0, 3), pg_try_advisory_lock_shared(0, 3);
\blocks
SELECT pg_advisory_lock(1);
\on main
SELECT pg_advisory_unlock(1), pg_advisory_unlock(2), pg_advisory_unlock(0, 3);
SELECT pg_advisory_unlock_all();
\on other
\resume

-- Connections that outstay their welcome.
SET idle_in_transaction_session_timeout = 10; BEGIN;
\resume
SET transaction_timeout = 200; SELECT pg_sleep(60);
SELECT pg_try_advisory_lock(1);
