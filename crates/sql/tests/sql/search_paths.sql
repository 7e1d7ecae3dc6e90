-- Names are found in the path of the moment.
CREATE SCHEMA s1; CREATE SCHEMA s2; CREATE TABLE s1.t (v int); CREATE TABLE s2.t (v int);
SET search_path = s1, public;
CREATE FUNCTION public.put(int) RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES ($1) RETURNING v';
CREATE FUNCTION public.total() RETURNS bigint LANGUAGE sql AS 'SELECT sum(v) FROM t';
CREATE FUNCTION public.put_in(s text) RETURNS void LANGUAGE sql
AS $$SELECT set_config('search_path', s, true); INSERT INTO t VALUES (100)$$;
SELECT set_config('search_path', s, true), public.put(n) FROM (VALUES ('s1', 1), ('s2', 2)) v (s, n);
SELECT public.put_in('s2');
SET search_path = public;
SELECT put_in(s) FROM unnest(ARRAY['s1', 's2']) s;
SET search_path = s1, public;
SELECT set_config('search_path', s, true), public.total() FROM unnest(ARRAY['s1', 's2']) s;

-- A function's SET clause does not take back a change that it makes for the session.
CREATE FUNCTION choose(is_local bool) RETURNS text LANGUAGE sql SET a.t = 'x' AS $$SELECT set_config('a.t', 'y', $1)$$;
SET a.t = 'before';
SELECT choose(true); SHOW a.t;
BEGIN; SELECT choose(false); SHOW a.t; ROLLBACK; SHOW a.t;
SELECT choose(false);
SHOW a.t;

-- A role's name is looked up anew.
RESET search_path;
CREATE ROLE paths_old SUPERUSER;
CREATE SCHEMA paths_old; CREATE TABLE paths_old.w AS SELECT 'old' AS place;
CREATE SCHEMA paths_new; CREATE TABLE paths_new.w AS SELECT 'new' AS place;
SET ROLE paths_old;
SELECT * FROM w;
\on other
ALTER ROLE paths_old RENAME TO paths_new; CREATE ROLE paths_old;
\on main
SELECT * FROM w;
SET ROLE paths_old;
SELECT current_user, current_setting('is_superuser');
RESET ROLE;
DROP ROLE paths_old, paths_new;
