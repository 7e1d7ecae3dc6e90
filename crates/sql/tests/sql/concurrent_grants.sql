\ours
-- What stores a relation's whole definition keeps a change of privileges that it had to wait for. PostgreSQL does too,
-- or else fails with "tuple concurrently updated".
CREATE TABLE t (a int, b varchar(5), c int);
CREATE VIEW v AS SELECT 1 AS a;
CREATE VIEW granted AS SELECT has_table_privilege('public', 't', 'SELECT') AS t,
    has_column_privilege('public', 't', 'a', 'UPDATE') AS a, has_table_privilege('public', 'v', 'SELECT') AS v;

\on granter
BEGIN; GRANT SELECT, UPDATE (a) ON t, v TO PUBLIC;
\on main
\blocks
TRUNCATE t;
\on granter
COMMIT;
\on main
\resume
SELECT * FROM granted;

\on granter
BEGIN; REVOKE ALL ON t, v FROM PUBLIC;
\on main
\blocks
VACUUM FULL t;
\on granter
COMMIT;
\on main
\resume
SELECT * FROM granted;

\on granter
BEGIN; GRANT SELECT, UPDATE (a) ON t, v TO PUBLIC;
\on main
\blocks
ALTER TABLE t ALTER c TYPE bigint;
\on granter
COMMIT;
\on main
\resume
SELECT * FROM granted;

\on granter
BEGIN; REVOKE ALL ON t, v FROM PUBLIC;
\on main
\blocks
ALTER TABLE t ALTER b TYPE varchar(9);
\on granter
COMMIT;
\on main
\resume
SELECT * FROM granted;

\on granter
BEGIN; GRANT SELECT, UPDATE (a) ON t, v TO PUBLIC;
\on main
\blocks
ALTER TABLE t ALTER a SET DEFAULT 1;
\on granter
COMMIT;
\on main
\resume
SELECT * FROM granted;

\on granter
BEGIN; REVOKE ALL ON t, v FROM PUBLIC;
\on main
\blocks
ALTER TABLE t SET UNLOGGED;
\on granter
COMMIT;
\on main
\resume
SELECT * FROM granted;

\on granter
BEGIN; GRANT SELECT, UPDATE (a) ON t, v TO PUBLIC;
\on main
\blocks
CREATE OR REPLACE VIEW v AS SELECT 2 AS a;
\on granter
COMMIT;
\on main
\resume
SELECT * FROM granted;
