CREATE SEQUENCE s AS smallint INCREMENT 10 MINVALUE 5 MAXVALUE 30;
SELECT currval('s');
SELECT lastval();
SELECT last_value, is_called FROM s;
SELECT nextval('s'), nextval('s'), nextval('s'), currval('s'), lastval();
SELECT nextval('s');
ALTER SEQUENCE s CYCLE;
SELECT nextval('s');
SELECT setval('s', 31);
SELECT setval('s', 7, false), currval('s'), nextval('s');

-- A rollback undoes ALTER SEQUENCE, but not nextval.
BEGIN;
SELECT nextval('s');
ALTER SEQUENCE s RESTART WITH 6 INCREMENT 1;
SELECT nextval('s');
ROLLBACK;
SELECT nextval('s');

CREATE SEQUENCE down INCREMENT -1;
SELECT min(nextval('down')), max(currval('down')) FROM generate_series(1, 1000);
CREATE SEQUENCE edge START 9223372036854775806;
SELECT nextval('edge'), nextval('edge');
SELECT nextval('edge');
CREATE SEQUENCE cached CACHE 10;
SELECT nextval('cached');
\on other
SELECT nextval('cached');
SELECT last_value FROM cached;
\on main
SELECT nextval('cached');

CREATE SEQUENCE bad INCREMENT 0;
CREATE SEQUENCE bad AS text;
CREATE SEQUENCE bad AS smallint MAXVALUE 100000;
CREATE SEQUENCE bad MINVALUE 5 MAXVALUE 5;
CREATE SEQUENCE bad START 0;
CREATE SEQUENCE bad CACHE 0;
CREATE SEQUENCE IF NOT EXISTS s;
ALTER SEQUENCE s MAXVALUE 10;
ALTER SEQUENCE IF EXISTS nosuch RESTART;
ALTER SEQUENCE down AS integer;
SELECT seqmin, seqmax FROM pg_sequence WHERE seqrelid = 'down'::regclass;
CREATE TABLE t (a int);
SELECT nextval('t');
ALTER SEQUENCE s OWNED BY t.nosuch;
ALTER SEQUENCE s OWNED BY t.a;
DROP TABLE t;
SELECT to_regclass('s');

-- A sequence's position is no more public through a function.
CREATE ROLE sequence_reader; CREATE SEQUENCE public.private; SELECT setval('public.private', 777);
CREATE VIEW public.positions AS SELECT pg_sequence_last_value('public.private'), * FROM pg_get_sequence_data('public.private');
GRANT SELECT ON public.positions TO sequence_reader;
SET ROLE sequence_reader; TABLE public.positions; RESET ROLE;
GRANT USAGE ON public.private TO sequence_reader;
SET ROLE sequence_reader; TABLE public.positions; RESET ROLE;
GRANT SELECT ON public.private TO sequence_reader;
SET ROLE sequence_reader; TABLE public.positions; RESET ROLE;
DROP OWNED BY sequence_reader; DROP ROLE sequence_reader;
