-- PostgreSQL publishes a connection's counts only now and then, so each look is preceded by a flush.
CREATE TABLE t (id int PRIMARY KEY, n int, m int) WITH (autovacuum_enabled = false);
CREATE TABLE plain (n int) WITH (autovacuum_enabled = false);
SELECT pg_stat_force_next_flush();
SELECT pg_stat_reset();
SET enable_seqscan = off;
SET enable_bitmapscan = off;

INSERT INTO t SELECT n, n, n FROM generate_series(1, 20) n;
INSERT INTO t VALUES (21, 0, 0);
COPY plain FROM STDIN;
1
2
3
\.
UPDATE t SET n = 0 WHERE id = 1;
UPDATE t SET id = 100 WHERE id = 2;
DELETE FROM t WHERE id = 3;
SELECT n FROM plain WHERE n = 2;
COPY plain TO STDOUT;
SELECT pg_stat_force_next_flush();
\on other
DELETE FROM plain WHERE n = 1;
SELECT pg_stat_force_next_flush();
\on main
SELECT pg_stat_force_next_flush();
SELECT relname, seq_scan, seq_tup_read, idx_scan, idx_tup_fetch, n_tup_ins, n_tup_upd, n_tup_hot_upd, n_tup_del, n_live_tup,
    last_seq_scan IS NULL AS unscanned, last_idx_scan <= now() AS sought FROM pg_stat_user_tables;
SELECT relname, indexrelname, idx_scan, idx_tup_fetch FROM pg_stat_user_indexes;

ANALYZE t;
DELETE FROM t WHERE id = 4;
TRUNCATE plain;
SELECT pg_stat_force_next_flush();
SELECT relname, n_live_tup, n_tup_ins, analyze_count, last_analyze <= now() AS analyzed FROM pg_stat_user_tables;
SELECT n_mod_since_analyze FROM pg_stat_user_tables WHERE relname = 't';
SELECT pg_stat_reset_single_table_counters('t'::regclass);
SELECT relname, n_tup_ins, analyze_count FROM pg_stat_user_tables;

-- A failed block is one rollback, with or without a savepoint.
SELECT pg_stat_reset();
SELECT 1 / 0;
BEGIN;
SELECT 1 / 0;
ROLLBACK;
BEGIN;
SAVEPOINT a;
SELECT 1 / 0;
COMMIT;
SELECT pg_stat_force_next_flush();
SELECT xact_rollback, xact_commit > 0 AS committed, deadlocks, numbackends FROM pg_stat_database WHERE datname = current_database();

SELECT pg_stat_reset_shared('nothing');
SELECT wal_records > 0 AS records, wal_bytes > 0 AS bytes, pg_current_wal_flush_lsn() <= pg_current_wal_insert_lsn() AS ordered FROM pg_stat_wal;

-- A wait for a row is a wait for its writer's transaction.
BEGIN;
UPDATE t SET n = 1 WHERE id = 1;
\on other
\blocks
UPDATE t SET n = 2 WHERE id = 1;
\on main
SELECT wanted.locktype, wanted.mode, held.mode, held.pid = pg_backend_pid() AS by_us, wanted.waitstart IS NOT NULL AS dated
FROM pg_locks wanted JOIN pg_locks held USING (transactionid)
WHERE held.granted AND NOT wanted.granted AND held.pid = pg_backend_pid();
SELECT wait_event_type, wait_event FROM pg_stat_activity JOIN pg_wait_events ON (type, name) = (wait_event_type, wait_event)
WHERE datname = current_database() AND pid <> pg_backend_pid();
SELECT backend_xid IS NOT NULL AS has_id FROM pg_stat_activity WHERE pid = pg_backend_pid();
COMMIT;
\on other
\resume
