-- Calling functions written in SQL: overloads, notations, and the shapes of their results.
create table person (id int, name text);
insert into person values (1, 'Ada'), (2, 'Bo');
create function kind(int) returns text language sql as $$ select 'int' $$;
create function kind(numeric) returns text language sql as $$ select 'numeric' $$;
create function kind(text) returns text language sql as $$ select 'text' $$;
select kind(1), kind(1::int2), kind(1::int8), kind('1'), kind('a'::varchar);
select kind(true);

create function scale(n int, factor int default 2, "offset" int default 0) returns int8 language sql
    return n * scale.factor + $3;
select scale(1), scale(1, 3), scale(1, "offset" => 5), scale(factor => 4, n => 2);
select scale(n => 1, 2);
select scale(1, n => 2);

create function total(variadic n int[]) returns int8 language sql as $$ select sum(x) from unnest(n) x $$;
select total(1), total(1, 2, 3), total(variadic array[4, 5]);
create function twice(x anyelement) returns anyarray language sql as $$ select array[x, x] $$;
select twice(1), twice('a'::text);
select twice('a');

create function shout(p person) returns text language sql as $$ select upper(p.name) $$;
select p.shout, shout(p), name(p) from person p;
create function find(id int) returns setof person language sql as $$ select * from person where id >= find.id $$;
select * from find(2);
select (find(2)).name, find(2);
create function split(n int, out half int, out rest int) language sql as $$ select n / 2, n % 2 $$;
select split(5), (split(5)).*;
select s.rest from split(5) s;
select * from split(5) as (a int, b int);
create function anything() returns record language sql as $$ select 1, 'a'::text $$;
select * from anything();
select * from anything() as (n int, s text);
create function enrol(name text) returns int language sql as $$ insert into person values (3, name) returning id $$;
select enrol('Cy');
select * from person;

create function wrong() returns int language sql as $$ select true $$;
create function wrong() returns int language sql as $$ select 1, 2 $$;
create function wrong() returns person language sql as $$ select 1 $$;
create function wrong() returns int language sql as $$ delete from person $$;

-- A row's shape is checked where its type does not tell it, and a stored field outlives those before it.
select * from jsonb_to_recordset('[{"n": 1, "s": "x"}]') as (n int, s text);
create view parsed as select * from jsonb_to_record('{"n": 1}') as p(n int);
select pg_get_viewdef('parsed');
select s + 1 from unnest(array[(1, 'a'::text)]) as (n int, s int);
select * from unnest(array[(1, 'a'::text)]) as (n int);
select to_jsonb(p) from person p(number) where number = 1;
create table wide (a text, b int, c int);
insert into wide values ('x', 2, 3);
create view middle as select (w).b from (select wide as w from wide) s;
alter table wide drop column a;
select * from middle;
select pg_get_viewdef('middle');
select (w).b, (w).c, (w).* from (select wide as w from wide) s;
select * from unnest(array(select wide from wide));

-- An array for VARIADIC "any".
SELECT concat_ws('-', VARIADIC array_agg(n)), format('%s %2$L', VARIADIC array_agg(n)), json_build_object(VARIADIC array_agg(n)),
    num_nulls(VARIADIC array_agg(nullif(n, 1)))
FROM generate_series(1, 2) n;
SELECT concat(VARIADIC NULL::int[]), format('none', VARIADIC NULL::int[]), concat(VARIADIC '{{1,2},{3,4}}'::int[]);

-- A constant that fails is an error though no row comes to it, unless another constant guards it.
SELECT CASE WHEN n > 5 THEN 1 / 0 END FROM generate_series(1, 2) n;
SELECT 1 / 0 WHERE false;
SELECT CASE WHEN false THEN 1 / 0 END, CASE 1 WHEN 0 THEN 1 / 0 END, coalesce(1, 1 / 0), false AND 1 / 0 = 1;

-- A body that was not checked fails when it is called, with no position in the caller's text.
SET check_function_bodies = off;
CREATE FUNCTION misspelt() RETURNS int LANGUAGE sql AS 'SELECT 1; SELEC 2';
CREATE FUNCTION unbound() RETURNS int LANGUAGE sql AS 'SELECT 1; SELECT absent';
RESET check_function_bodies;
SELECT misspelt();
SELECT unbound();
