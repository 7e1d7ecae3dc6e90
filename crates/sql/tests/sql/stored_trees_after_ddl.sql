-- Functions in FROM whose row type gains columns.
create table u (p int, q int, r int);
insert into u values (1, 2, 3);
create function fu() returns setof u language sql as 'select * from u';
create view plain as select q from fu();
create view whole as select to_json(f) as j from fu() f;
create view numbered as select * from fu() with ordinality;
create view beside as select * from rows from (fu(), generate_series(5, 6));
create view populated as select q from jsonb_populate_record(null::u, '{"q": 4}');
create view populated_set as select q from jsonb_populate_recordset(null::u, '[{"q": 4}, {"q": 5}]');
create view unnested as select q from unnest(array(select u from u));
create function atomic_q() returns int begin atomic select q from fu(); end;
alter table u add s text default 'nine';
select * from plain;
select * from whole;
select * from numbered;
select * from beside;
select * from populated;
select * from populated_set;
select * from unnested;
select atomic_q();
drop function atomic_q;
drop view populated, populated_set;
\refused
alter table u drop p;
alter table u drop s;
select * from whole;
select * from numbered;
drop view plain, whole, numbered, beside, unnested;
create view coalesced as select c.q from u a, coalesce(a, a) c;
\refused
alter table u drop p;
select * from coalesced;
create domain tag as int;
create table tagged (a tag, b int);
create view of_tagged as select b from unnest(array(select t from tagged t));
\refused
drop domain tag cascade;
drop table tagged cascade;

-- ON CONFLICT without a target means the indexes of the moment.
create table k (a int, b int);
create unique index k_a on k (a);
create function put(x int, y int) returns int begin atomic insert into k values (x, y) on conflict do nothing returning a; end;
select put(1, 1);
select put(1, 2);
create unique index k_b on k (b);
select put(2, 1);
drop index k_a;
select put(1, 3);
drop index k_b;
select put(1, 3);
create table deferring (a int unique deferrable);
insert into deferring values (1) on conflict do nothing;

-- Only a body that is kept as text may write to a view.
create view kv as select * from k where b = 1;
\refused
create function clear() returns void begin atomic delete from kv; end;
\refused
create function clear() returns int begin atomic with d as (delete from kv returning a) select a from d; end;
create function clear() returns void language sql as 'delete from kv';
create or replace view kv as select * from k where b = 3;
select clear();
select * from k;
