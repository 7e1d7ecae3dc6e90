CREATE SCHEMA s CREATE VIEW v AS SELECT a FROM t CREATE TABLE t (a int, b serial);
CREATE SCHEMA s;
CREATE SCHEMA IF NOT EXISTS s;
CREATE SCHEMA pg_mine;
CREATE VIEW w AS SELECT * FROM s.v;
CREATE TABLE other (n int DEFAULT nextval('s.t_b_seq'), r s.t);
DROP TABLE s.t;
DROP TABLE s.t, other;
DROP SEQUENCE s.t_b_seq;
DROP VIEW s.t;
DROP TABLE w;
DROP TYPE s.t;
DROP TABLE nosuch;
DROP TABLE nosuch.t;
DROP TABLE IF EXISTS nosuch, nosuch.t;
DROP TYPE IF EXISTS nosuch;
DROP FUNCTION IF EXISTS nosuch();
DROP SCHEMA IF EXISTS nosuch;
DROP TABLE pg_class;
DROP SCHEMA pg_catalog;

BEGIN;
DROP VIEW s.v CASCADE;
SAVEPOINT before;
DROP TABLE s.t CASCADE;
INSERT INTO other DEFAULT VALUES RETURNING *;
ROLLBACK TO before;
INSERT INTO s.t VALUES (1) RETURNING *;
ROLLBACK;
SELECT * FROM w;

DROP TABLE other;
CREATE SCHEMA elsewhere;
ALTER TABLE s.t SET SCHEMA elsewhere;
ALTER SEQUENCE elsewhere.t_b_seq SET SCHEMA s;
ALTER SCHEMA elsewhere RENAME TO moved;
INSERT INTO moved.t VALUES (2) RETURNING *;
SELECT * FROM w;
DROP SCHEMA moved;
DROP SCHEMA moved CASCADE;
SELECT count(*) FROM pg_class WHERE relnamespace IN ('s'::regnamespace, 'public'::regnamespace);
SELECT count(*) FROM pg_type WHERE typnamespace IN ('s'::regnamespace, 'public'::regnamespace);

-- Stored queries depend on the columns that they write, and on the keys that their grouping relies on.
CREATE TABLE k (id int PRIMARY KEY, a int, b int, c text);
CREATE FUNCTION put() RETURNS int BEGIN ATOMIC INSERT INTO k (id, a) VALUES (1, 2) RETURNING id; END;
CREATE VIEW grouped AS SELECT id, c FROM k GROUP BY id;
ALTER TABLE k ALTER a TYPE text;
ALTER TABLE k DROP a;
ALTER TABLE k DROP CONSTRAINT k_pkey;
ALTER TABLE k ADD d text DEFAULT 'added', ALTER b TYPE text;
SELECT put();
ALTER TABLE k DROP b, ADD e int DEFAULT 5;
ALTER TABLE k ALTER d TYPE varchar USING e::text, DROP e;
SELECT * FROM k;
CREATE TYPE pair AS (x int, y text);
CREATE VIEW field AS SELECT ('(1,a)'::pair).y;
\refused
ALTER TYPE pair DROP ATTRIBUTE x;
