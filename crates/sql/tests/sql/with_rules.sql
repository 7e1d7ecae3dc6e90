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

-- SEARCH and CYCLE.
create table road (origin text, goal text);
insert into road values ('a', 'b'), ('a', 'c'), ('b', 'd'), ('d', 'a');
with recursive trip as (select 'a' as town union all select goal from trip, road where origin = town)
    search depth first by town set seq cycle town set looped using path
select * from trip order by seq;
with recursive trip(x, y) as (select * from road where goal = 'b' union select r.* from road r join trip on r.origin = y)
    search breadth first by y, x set seq cycle x, y set looped to 'yes' default 'no' using path
select x, y, seq, looped, cardinality(path) from trip order by seq;
with recursive r(n) as (values (1) union all select * from r where not looped) cycle n set looped using path table r;
with r(n) as (select 1) cycle n set looped using path table r;
with recursive r(n) as (select 1 union all select n from r) cycle m set looped using path table r;
with recursive r(n) as (select 1 union all select n from r) cycle n set n using path table r;
with recursive r(n) as (select 1 union all select n from r) cycle n set x using x table r;
with recursive r(n) as (select 1 union all select n from r) cycle n set x to true default 1 using path table r;
with recursive r(n) as (select 1 union all select n from r) search depth first by n, n set seq table r;
\refused
create view r as with recursive r(n) as (select 1 union all select n from r) cycle n set x using path table r;
