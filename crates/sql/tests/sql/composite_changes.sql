-- Rows that are kept in an index or in a stored expression would keep their old fields.
CREATE TYPE indexed AS (a int);
CREATE FUNCTION parsed(text) RETURNS indexed IMMUTABLE RETURN jsonb_populate_record(NULL::indexed, $1::jsonb);
CREATE TABLE t (s text);
ALTER TYPE indexed ADD ATTRIBUTE b int;
CREATE UNIQUE INDEX ON t (parsed(s));
\refused
ALTER TYPE indexed ADD ATTRIBUTE c int;

CREATE TYPE literal AS (a int);
CREATE VIEW v AS SELECT '{(1)}'::literal[] AS x;
\refused
ALTER TYPE literal ADD ATTRIBUTE b int;
\refused
ALTER TYPE literal RENAME ATTRIBUTE a TO z;
DROP VIEW v;
ALTER TABLE t ADD d text DEFAULT ROW(1)::literal::text;
\refused
ALTER TYPE literal ADD ATTRIBUTE b int;
ALTER TABLE t ALTER d DROP DEFAULT;
ALTER TYPE literal ADD ATTRIBUTE b int;

-- Nor does a field go by a cascade while rows are stored with it.
CREATE DOMAIN part AS int; CREATE TYPE whole AS (a part, b int); CREATE TABLE holder (w whole);
\refused
DROP DOMAIN part CASCADE;
DROP TABLE holder;
DROP DOMAIN part CASCADE;
