-- Which query an aggregate belongs to, what may stand beside it, and where windows and sets are allowed.
\verbose
create table sale (id int primary key, shop text, amount int, tags text[], note json);
insert into sale values (1, 'a', 10, '{x,y}', '1'), (2, 'a', 20, '{x}', '2'), (3, 'b', 5, '{}', '3');

select shop, amount from sale group by shop;
select shop from sale having true;
select s from sale s group by shop;
select upper(shop) || '!', sum(amount) from sale group by upper(shop);
select id, shop, note from sale group by id;
select (select amount) from sale group by shop;
select (select shop), (select sum(amount)) from sale group by shop;
select (select max(s.amount + t.amount) from sale t) from sale s;
select (select 1), count(*) from sale group by (select 1);
select sum(amount * 1.0), sum(amount * 1.00) from sale;
select 1 from sale where sum(amount) > 0;
select 1 from sale where exists (select sum(amount));
select sum(sum(amount)) from sale;
select sum(amount) from sale group by 1;
select 1 from sale a join sale b on count(*) > 0;
select count() from sale;
select string_agg(distinct shop, ',' order by amount) from sale;
select string_agg(distinct shop, ',' order by shop desc) filter (where amount > 0) from sale;
select string_agg(shop order by amount, ',') from sale;
select count(*) from sale group by note;
select unnest(tags) as tag, sum(amount) from sale group by tag;
select shop, id, grouping(shop, id), sum(amount) from sale group by rollup (shop, id);
select shop, count(*) from sale group by distinct grouping sets ((shop), (shop), ());
select amount from sale group by rollup (id);
select grouping(id) from sale group by shop;

select shop, sum(sum(amount)) over (order by shop) from sale group by shop;
select id, rank() over w, sum(amount) over (w rows 1 preceding) from sale window w as (order by shop, id);
select id, count(*) over (order by amount desc range between 10 preceding and 5 following) from sale;
select rank() from sale;
select 1 from sale where rank() over () = 1;
select sum(rank() over ()) from sale;
select sum(rank() over ()) over () from sale;
select rank() over w from sale;
select rank() over (w order by id) from sale window w as (order by id);
select count(*) over (range 1 preceding) from sale;
select count(*) over (order by shop range 1 preceding) from sale;
select count(*) over (rows id preceding) from sale;

select 1 where generate_series(1, 2) = 1;
select case when true then generate_series(1, 2) end;
select sum(generate_series(1, 2));
select * from abs(generate_series(1, 2));
select * from unnest(array[1, 2], array['a']) with ordinality as u(n, s);
select g, g.g from generate_series(1, 2) g;
select * from generate_series(1, 2) g(a, b);
select * from generate_series(1, 2) as (a int);

select count(*) from sale for update;
select distinct shop from sale for share;
select 1 from sale s for update of t;
select 1 from sale s left join sale t on false for update;
select 1 union select 2 for update;

-- The direct arguments of an ordered-set aggregate are evaluated once a group.
select percentile_disc(amount) within group (order by id) from sale;
select percentile_disc(count(*)) within group (order by id) from sale;
select percentile_disc(rank() over ()) within group (order by id) from sale;
select (select percentile_disc(f) within group (order by id) from (values (0.5)) v(f) group by f) from sale;

-- What a primary key determines is in every grouping set.
create table keyed (id int primary key, a int, b text);
insert into keyed values (1, 2, 'x');
select id, a, b, keyed, count(*) from keyed group by id, rollup (a) having b = 'x';

-- A constant key is one output, and not every constant like it.
select 0 k, 0 l, coalesce(sum(a), 0) + 0, a > 0 from keyed group by grouping sets ((1, a), (a)) having 0 = 0;
select 0 l, 0 k from keyed group by grouping sets ((k, a), (a));
select 0 l, 0 k from keyed group by grouping sets ((0::int, a), (a));
select 'x' k, case when a > 0 then 'x' end from keyed group by grouping sets ((1, a), (a));
