-- Choosing operators, functions and common types, and converting between types.
\verbose
create domain short as varchar(3) check (value <> 'no');
create type pair as (n int, label text);
create table t (i int, v varchar(3), n numeric(4, 1), s short, p pair, a int[]);

select 1 + '2', 1::int2 + 1::int8, 1 + 1.5, 1.5 + 1::float4, 'a' || 'b', 'a' || 1, 2147483648, -2147483648;
select 1 + 'x';
select 1 + true;
select - 'x'::text;
select '1' + '2';
select lower(1);
select nope(1, b => 'x');
select lower(distinct 'a');
select lower('a') over ();
select other.lower('a');
select 1 operator(pg_catalog.+) 2;
select int4('12'), text(12), float8(1), date('2024-02-29');
select true::date;
select 1::nope;
select 'abcdef'::varchar(3), 1.25::numeric(3, 1), 'abcdef'::short, array[1.26]::numeric(3, 1)[], '{1}'::int[]::text[];
select 'no'::short;
select 1::int4(3);

select case when true then 1 else 1.5 end, coalesce(null, 1::int2, 1::int8), greatest('b', 'a'), array[1, 2.5];
select coalesce('a'::varchar(2), 'b'::varchar(2)), coalesce('a'::varchar(2), 'b'), nullif(1, 1.5);
select case when true then 1 else true end;
select case 1 when 'x'::text then 1 end;
select case when 1 then 1 end;
select coalesce(1, 'x'::text);
select array[];
select array[]::int[], array[[1, 2], [3, 4]], array[array['1']]::int[];
select 1 union select 2.5 union select null;
select null union select null union select 1;
select 1 union select 'x'::text;
select 1 union select 1, 2;
(select 2 order by 1 limit 1) union all (select distinct 1.5);
values (1), ('2'), (3.5);
values (1), (1, 2);
select 1 where 1;
select not 1;

select 1 in (1.5, 1), 1 in (2, null), 1 not in (2, 3), 'a' in ('a', 'b'), (1, 2) in ((1, 2), (3, 4));
select 1 in (true, 1);
select 2 between 1 and 3, 2 not between 1 and 3, 2 between symmetric 3 and 1, '2' between 1 and 2.5;
select 1 = any ('{1,2}'), 1 < all (array[1.5]), 'a' like any (array['a%']);
select 1 = any (1);
select 1 + any (array[1]);
select (1, 2) < (1, 3), (1, null) = (2, 1), (1, null) <> (1, 1), (1, null) is distinct from (1, null);
select (1, 2) = (1, 2, 3);
select (1, 2) = (select 1, 2), (1, 2) < (select 1, 1), (1, 2) = (select 1, 2 where false);
select (1, 2) in (select 1);
select row(1, 'a')::pair, (row(1, 'a')::pair).label, (row(1, 2)).f2, row(null, null) is null;
select row(1)::pair;
select row(true, now())::pair is null, row(array[1], 'a')::pair;
select 'a' collate "C" < 'b' collate "POSIX";
select 1 collate "C";
select 'a' collate nope;

insert into t (i, v, n, s, p) values (1.5, 12, '1.25', 'ab', row(1, 'one'));
insert into t (i) values ('x'::text);
insert into t (v) values ('abcd');
insert into t (v, i, n) values ('a', 1, 1), ('abc  ', 2, 2.55), (null, default, '3');
insert into t (v) values ('a'), ('abcd');
insert into t (i) values (1), (2147483648);
insert into t (i) values (1), ('x');
insert into t (s) values ('a'), ('no');
insert into t (i, v) select '7', 8;
insert into t (i, v) select distinct 9.5, 8 order by 1;
insert into t (i) select '7' union select '8';
insert into t (i, p.label, p.n, a[2], a[3]) values (20, 'two', 2, 5, 6);
update t set p.n = (p).n + 1, a[1] = 4, a[4:5] = '{7,8}' where i = 20;
update t set p.nope = 1;
update t set i[1] = 1;
update t set a[1] = true;
update t set i = 1, i = 2;
update t set t.i = 1;
update t set (i, v) = (select 1);
update t set (i, v) = (select i + 1, 'z') where i = 20;
insert into t (i, i) values (1, 2);
insert into t (i) values (1, 2);
insert into t (i, v) values (1);
insert into t (nope) values (1);
select * from t;

create table counted (id int generated always as identity, n int);
insert into counted (id) values (default), (5);
insert into counted (id) overriding user value values (8), (9) returning *;
insert into counted overriding user value select 8, 1 returning *;
insert into counted overriding system value values (8, 2) returning *;

-- A cast to record makes a row a value, in which NULL equals NULL, except to IN.
SELECT ROW(1, n) = ROW(1, n) a, ROW(1, n)::record = ROW(1, n) b, ROW(1, n) <= ROW(1, n)::record c,
    ROW(1, n)::record BETWEEN ROW(1, n) AND ROW(1, n) d, ROW(1, n)::record IN (ROW(1, n)) e, j = j f
    FROM ((SELECT NULL::int n) l CROSS JOIN (SELECT 1 m) r) j;
