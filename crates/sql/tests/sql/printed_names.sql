\ours
-- Where a name has come to mean something else, we print what keeps the meaning, in other words than PostgreSQL's.
create table t (id int, a int, ar int[], g int generated always as identity);
create table u (id int, a int);
create table w (id int, k int);

-- USING stays only while its names mean the columns compared.
create view chained as select id from t full join u using (id) join w using (id);
create view hidden as select z.k from (t cross join w) j(p, q) join w z using (id);
create view added as select w.k from t cross join w join u using (a);
create view swapped as select t.g from t join u using (id);
select pg_get_viewdef('chained');
select pg_get_viewdef('hidden');
alter table w add a int;
select pg_get_viewdef('added');
alter table u rename id to other;
alter table u rename a to id;
select pg_get_viewdef('swapped');

create view join_field as select (r).k from (select j r from (t cross join w) j) s;
select pg_get_viewdef('join_field');

create function f(p int) returns int begin atomic
    select $1 from (select 1 p) f; end;
select pg_get_function_sqlbody('f'::regproc);

create function writes() returns int begin atomic
    insert into t (g) overriding user value select 1 where false
    ; insert into t (ar[1], ar[2], a) select id, k, 1 from w
    ; update t set a = 1 from (select 2 a) old returning with (old as o) o.a + old.a; end;
select pg_get_function_sqlbody('writes'::regproc);
