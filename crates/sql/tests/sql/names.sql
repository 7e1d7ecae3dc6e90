-- How names find tables and columns, what result columns are called, and what is said when a name finds nothing.
\verbose
create schema other;
create table city (id int primary key, name text, region int);
create table region (id int primary key, name text);
create table other.city (id int, mayor text);
insert into city values (1, 'Turku', 10), (2, 'Oulu', 20), (3, 'Atlantis', null);
insert into region values (10, 'south'), (20, 'north'), (30, 'east');
insert into other.city values (1, 'Minna');

select public.city.name, other.city.mayor from city, other.city where public.city.id = other.city.id;
select city.id from city, other.city;
select name from city, region;
select * from city, city;
select city.name from city c;
select nmae from city;
select c.regin from city c;
select nowhere.id from city;
select * from nowhere;
select * from nowhere.city;
select a.b.c.d.e from city;
select elsewhere.public.city.id from city;
select *;
select * from city c(a, b) where a = 1;
select * from city c(a, b, c, d);
select c from city c where id = 1;
select (c).name, (c.*).id, name(c) is null from (select 1 as id, 'x' as name) c;
select (c).nope from city c;
select (id).nope from city;
select c.row_to_json from city c where id = 1;

-- A subquery in FROM sees its neighbours only with LATERAL, and ON sees only its own inputs.
select * from city c, (select c.name) s;
select * from city c, (select region) s;
select s.* from city c, lateral (select c.name) s;
select * from city c right join lateral (select c.name) s on true;
select * from city c, region r join region q on c.id = q.id;
update city set name = s.name from lateral (select city.name) s;

-- Joins.
select * from city join region using (id);
select * from city c full join (select id as region, name as area from region) r using (region);
select * from city natural join other.city;
select j.* from (city join other.city o using (id)) j;
select city.name from (city join other.city o using (id)) j;
select u.* from city join other.city o using (id) as u;
select u.name from city join other.city o using (id) as u;
select * from city join region using (region);
select * from city join region using (id, id);
select * from (city cross join region) j join region using (id);
select * from (values (1::int2)) a(x) full join (values (1.5)) b(x) using (x);
select * from city join (select 'x'::text as id) s using (id);

-- The names of results.
select 1, id, id + 1, id::text, 1::text, lower(name), coalesce(id, 0), case when true then 1 else id end,
    case when true then 1 end, array[1], (array[id])[1], row(1), exists (select), (select 1 as one),
    (select * from (select 2 as two) t), nullif(1, 2), greatest(1, 2), true, 'a' collate "C", interval '1 day'
from city where id = 1;

-- ORDER BY prefers a result's name, and GROUP BY an input's.
select -id as id from city order by id;
select -id as id from city order by id + 0;
select id as x, name as x from city order by x;
select id from city order by 2;
select id from city order by 'id';
select id % 2 as id, count(*) from city group by id order by 1;
select id from city union select id from region order by id + 1;
select id from city union select id from region order by name;
values (1, 'b'), (2, 'a') order by column2 || 'x';
select distinct name from city order by id;
select distinct on (region) id from city order by id;
select id from city limit id;
select id from city limit 'x'::text;
select id from city order by id using >;
select id from city order by id using =;
select '{}'::json order by 1;
select distinct '{}'::json;
