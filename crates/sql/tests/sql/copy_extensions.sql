\ours
\verbose
create table maker (id int primary key);
insert into maker values (1);
create table item (id int primary key, maker int references maker, name text not null, price int check (price > 0));
create table rejects (line bigint, raw text, sqlstate text, message text, batch int default 7);

-- Every kind of fault
copy item from stdin (header, on_error ignore, reject_table rejects);
id	maker	name	price
1	1	good	1
2	1	short
3	1	long	1	1
4	1	\xff	1
five	1	type	1
6	1	\N	1
7	1	check	0
1	1	repeat	1
9	2	orphan	1
9	1	good	1
\.
select * from item order by id;
select * from rejects order by line;

-- Without keys, and within a limit
truncate rejects;
create table plain (n int not null, s text);
copy plain from stdin (format csv, on_error ignore, reject_table rejects, reject_limit 2, log_verbosity verbose);
1,a
,b
3,"never closed
\.
copy plain from stdin (on_error ignore, reject_table rejects, reject_limit 1);
4	a
x	b
y	c
\.
select * from plain order by n;
select line, sqlstate from rejects order by line;
copy plain from stdin (reject_table rejects);
\.
copy plain from stdin (on_error ignore, reject_table maker);
\.
copy rejects from stdin (on_error ignore, reject_table rejects);
\.

-- Repeated keys apply in input order
create table stock (sku int primary key, quantity int check (quantity >= 0), trail text);
insert into stock values (1, 10, 'a');
copy stock from stdin on conflict (sku) do update set quantity = stock.quantity + excluded.quantity, trail = stock.trail || excluded.trail where excluded.quantity <> 0;
1	1	b
2	5	c
1	2	d
2	0	e
2	1	f
\.
copy stock from stdin on conflict do nothing;
2	0	x
3	3	g
3	4	x
\.
truncate rejects;
copy stock from stdin (on_error ignore, reject_table rejects) on conflict (sku) do update set quantity = stock.quantity - excluded.quantity;
3	2	x
3	2	x
3	1	x
\.
select * from stock order by sku;
select line, sqlstate from rejects;

-- The reject table's own keys hold
create table known_line (line bigint primary key);
insert into known_line values (1), (3);
create table keyed (k int primary key);
create table keyed_rejects (line bigint references known_line, raw text unique deferrable, sqlstate text, message text);
copy keyed from stdin (on_error ignore, reject_table keyed_rejects);
1
x
2
\.
copy keyed from stdin (on_error ignore, reject_table keyed_rejects);
x
1
x
2
\.
copy keyed from stdin (on_error ignore, reject_table keyed_rejects);
x
1
1
2
\.
select line, raw, sqlstate from keyed_rejects;
select * from keyed;

-- A row that a foreign key rejects is not counted as loaded
create table owned (id int primary key, maker int references maker);
copy owned from stdin (format csv, on_error ignore, reject_table rejects) on conflict (id) do update set maker = excluded.maker;
1,1
2,9
1,9
\.
