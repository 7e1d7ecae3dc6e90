CREATE DATABASE test_database_other WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE = 'C' CONNECTION LIMIT 5;
CREATE DATABASE test_database_other;
CREATE DATABASE test_database_bad TEMPLATE nosuch;
CREATE DATABASE test_database_bad OWNER nosuch;
CREATE DATABASE test_database_bad nosuch 1;
\refused
CREATE DATABASE test_database_bad ENCODING 'LATIN1';
BEGIN;
CREATE DATABASE test_database_bad;
ROLLBACK;
ALTER DATABASE test_database_other RENAME TO test_database_renamed;
ALTER DATABASE test_database_renamed IS_TEMPLATE true;
SELECT datistemplate, datconnlimit FROM pg_database WHERE datname = 'test_database_renamed';
DROP DATABASE test_database_renamed;
ALTER DATABASE test_database_renamed IS_TEMPLATE false;
DROP DATABASE test_database_renamed;
DROP DATABASE test_database_renamed;
DROP DATABASE IF EXISTS test_database_renamed;
DROP DATABASE test_database;
ALTER DATABASE test_database SET work_mem = '7MB';
\on new
SHOW work_mem;
