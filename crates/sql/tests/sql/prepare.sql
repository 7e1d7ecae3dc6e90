CREATE TABLE t (n int, label text);
PREPARE put AS INSERT INTO t VALUES ($1, $2);
PREPARE get (bigint) AS SELECT label FROM t WHERE n = $1;
PREPARE get AS SELECT 1;
EXECUTE put (1 + 1, 'two');
EXECUTE put (3.4, 'three');
EXECUTE put (1);
EXECUTE put ('one', 'one');
EXECUTE get (3);
SELECT name, parameter_types, result_types, from_sql FROM pg_prepared_statements;

-- They outlive a rollback.
BEGIN;
PREPARE counted AS SELECT count(*) FROM t;
ROLLBACK;
EXECUTE counted;
DEALLOCATE counted;
DEALLOCATE counted;
EXECUTE counted;

SET lock_timeout = '5s';
BEGIN;
DISCARD ALL;
ROLLBACK;
DISCARD PLANS;
EXECUTE get (2);
DISCARD ALL;
EXECUTE get (2);
SHOW lock_timeout;
