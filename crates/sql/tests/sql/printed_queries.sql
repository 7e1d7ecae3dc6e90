-- What pg_dump reads must restore to the same meaning.
create type pair as (x int, y text);
create table t (id int primary key, a int, b text, ar int[], c pair, cs pair[]);
create table u (id int, a int, z text);
create table w (id int, k int);
create function printed(query regclass) returns text return pg_get_viewdef(query);

-- A row of NULLs is NULL, but is distinct from NULL.
create table checked (a int, b text, constraint distinct_row check (row(a, b) is distinct from null));
select pg_get_constraintdef(oid) from pg_constraint where conname = 'distinct_row';
create view null_tests as select c is not distinct from null p, c is null q, u is distinct from null r from t, u;
select printed('null_tests');

create view one_group as select 1 x from t group by ();
select printed('one_group');
create view implied_group as select sum(count(*)) over () x from t;
select printed('implied_group');

-- A whole row in a list is not its columns.
create view whole_rows as select row(u)::text p, row(u, 1) < row(u, 2) q from u;
select printed('whole_rows');
create view whole_values as select (select count(*) from (values (u)) v(r)) n from u;
select printed('whole_values');

create view constant_keys as select true x, 1.5 y, 2 z from t group by 1, 2, 3 order by 2, 1;
select printed('constant_keys');

-- Fields of records.
create view record_field as select (e).key from (select jsonb_each('{}') e) s;
select printed('record_field');
create view deep_field as
    with q as (select row(1, 2) r) select (r).f2 from (select r from q) s group by r;
select printed('deep_field');
create view row_field as select (r).k from (select i r from (select 1 k) i) s;
select printed('row_field');

create view collated as select * from json_to_record('{}') x(a text collate "C", b text, c name);
select printed('collated');

create table renamed (id int, b text);
create view aliased as select x.p from renamed x(p);
alter table renamed rename b to p;
select printed('aliased');

-- Assignments to parts of columns.
create function assigns() returns void begin atomic
    insert into t (id, ar[1], ar[2], c.y) values (1, 2, 3, 'y')
    ; insert into t (id, cs[1].x) values (2, 3), (3, 4)
    ; update t set ar[1] = 1, ar[2] = 2, c.x = 1, c.y = 'y', cs[1].x = 1, cs[1].y = 'y'
    ; update t set ar[1] = 1, (ar[1], a) = (select 2 as p, 3 as q), ar[1] = 4
    ; merge into t using u on t.id = u.id when not matched then insert (id, ar[1], ar[2]) values (u.id, 1, 2); end;
select pg_get_function_sqlbody('assigns'::regproc);

create function no_columns() returns void begin atomic
    insert into w select from u where false
    ; insert into w default values; end;
select pg_get_function_sqlbody('no_columns'::regproc);
