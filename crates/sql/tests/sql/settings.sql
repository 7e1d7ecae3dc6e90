\verbose
SHOW nonsense;
SET nonsense = 1;
SET server_version = '1';
SET shared_buffers = '1GB';

-- Units and ranges.
SET work_mem = 2048;
SHOW work_mem;
SET work_mem = '1.5GB';
SHOW work_mem;
SET work_mem = '1 parsec';
SET work_mem = 1;
SET work_mem = 1, 2;
SET statement_timeout = '90s';
SHOW statement_timeout;
SET statement_timeout = '120000';
SHOW statement_timeout;
RESET statement_timeout;
SET enable_seqscan = maybe;
SET enable_seqscan = 'f';
SHOW enable_seqscan;
SET synchronous_commit = false;
SHOW synchronous_commit;
SET bytea_output = octal;
SET random_page_cost = 1.1;
SELECT name, setting, unit, vartype FROM pg_settings WHERE name IN ('work_mem', 'random_page_cost', 'bytea_output');

-- Settings that the client is told of.
SET application_name = 'tést';
SET DateStyle = german;
SET DateStyle = sql, ymd;
SET DateStyle = iso, postgres;
SET TIME ZONE 'asia/tokyo';
SET TIME ZONE 'Nowhere/Land';
SET search_path = "Odd name", public;
SHOW search_path;
RESET search_path;
RESET DateStyle;

-- Changes belong to their transaction.
BEGIN;
SET lock_timeout = '1s';
SET LOCAL lock_timeout = '2s';
SAVEPOINT a;
SET lock_timeout = '3s';
ROLLBACK TO a;
SHOW lock_timeout;
COMMIT;
SHOW lock_timeout;
BEGIN;
SET TIME ZONE 'UTC';
SELECT 1 / 0;
ROLLBACK;
SET lock_timeout = '4s'; SELECT 1 / 0;
SHOW lock_timeout;

-- An application's own.
SELECT current_setting('app.tenant', true) IS NULL;
SELECT set_config('app.tenant', 'seven', true), current_setting('app.tenant');
SHOW app.tenant;
SET app.tenant = 8;
SELECT current_setting('APP.tenant');
RESET ALL;
SELECT current_setting('app.tenant'), current_setting('lock_timeout');

SET client_min_messages = error;
COMMIT;
\refused
SET standard_conforming_strings = off;
