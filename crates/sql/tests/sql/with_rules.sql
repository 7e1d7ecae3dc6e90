-- The scope of WITH items, and the forms that a recursive one may take.
\verbose
create table t (n int);
with t as (select 1 as n), u(m) as (select n + 1 from t) select * from t, u;
with t as (select count(*) from t) select * from t;
with a as (select * from b), b as (select 1) select * from a;
with recursive a as (select * from b), b as (select 1) select * from a;
with a as (select 1), a as (select 2) select 1;
with a(x, y) as (select 1) select 1;
with a as (select 1 as x) select * from (with a as (select x + 1 as x from a) select * from a) s;
with recursive r(n, s) as (select 1, 'a' union all select n + 1, s || 'b' from r where n < 3) select * from r;
with recursive r(n) as (select 1 union select 2 union select n + 2 from r where n < 4) select * from r;
with recursive r(n) as (select 1 union all (with s as (select * from r) select n + 1 from s where n < 3)) table r;
with recursive r(n) as (select n from r) table r;
with recursive r(n) as (select n from r union select 1) table r;
with recursive r(n) as (select 1 union select (select n from r)) table r;
with recursive r(n) as (select 1 union select r.n from t left join r on true) table r;
with recursive r(n) as (select 1 union (select 2 except select n from r)) table r;
with recursive r(n) as (select 1 union select a.n from r a, r b) table r;
with recursive r(n) as (select 1 union select max(n) from r) table r;
with recursive r(n) as (select 1 union select n + 0.5 from r) table r;
with recursive a(n) as (select 1 union select n from b), b(n) as (select 1 union select n from a) table a;
with w as (insert into t values (1), (2) returning n) select sum(n) from w;
with w as (delete from t) select * from w;
select * from (with w as (delete from t returning n) select * from w) s;
with recursive w as (insert into t select * from w returning n) table w;
with gone as (delete from t where n = 1 returning n) insert into t select n + 10 from gone returning *;
