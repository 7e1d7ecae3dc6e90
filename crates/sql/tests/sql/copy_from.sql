\verbose
create table item (id int primary key, name varchar(5) not null, price numeric(6,2) check (price >= 0), note text default 'none');

-- Text
copy item from stdin;
1	a\tb	1.005	\N
2	\x41\101\q	\N	\\N
3	é€😀     	1e2	two\
lines
\.
select * from item order by id;
copy item (name, id) from stdin (delimiter '|', null 'nil');
x\|y|4
\.
copy item from stdin with delimiter as ';' null as '';
5;old;;
\.
select * from item where id > 3 order by id;

-- The first fault of the first bad row
copy item from stdin;
6	a	1	x
7	b	1
\.
copy item from stdin;
x	b	1	x	extra
\.
copy item from stdin;
x	b
\.
copy item (price, name, id) from stdin;
1e9	too long	x
\.
copy item from stdin;
6	too long	1	x
\.
copy item from stdin;
6	\N	1	x
\.
copy item (id) from stdin;
6
\.
copy item from stdin;
6	a	-1	x
\.
copy item from stdin;
6	a	1	x
7	a	1	x
6	a	1	x
\.
copy item from stdin;
6	a	1	\xff
\.
copy item from stdin;
6	a	1	x\.
\.
copy item from stdin;
6	a	aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaéé	x
\.
select count(*) from item;

-- CSV
truncate item;
copy item from stdin (format csv, header match);
id,"name",price,note
1,"a,b",,""
2,a"b,"c,"3","say ""hi"""
3,x,1,"two
lines"
\.
copy item from stdin (format csv, header match);
id,title,price,note
\.
copy item from stdin csv header quote as '''' escape as '\';
anything at all
4,'a\'b',1,'\\ \x'
\.
copy item from stdin (format csv, force_not_null (name), force_null (price, note));
5,,"",""
\.
copy item from stdin (format csv, default 'dflt');
6,a,1,dflt
7,a,1,"dflt"
\.
copy item from stdin (format csv, default 'dflt');
8,dflt,1,x
\.
copy item from stdin (format csv);
8,a,1,x
9,a,1,"one
two"
10,a,bad,x
\.
copy item from stdin (format csv) where id % 2 = 0;
10,a,1,x
11,a,-1,x
\.
select * from item order by id;

-- ON_ERROR skips only the values that their types cannot read
truncate item;
copy item from stdin (on_error ignore, log_verbosity verbose);
1	a	1	x
two	a	1	x
3	too long	1	x
4	a	1	x
\.
copy item from stdin (on_error ignore, log_verbosity silent, reject_limit 1);
five	a	1	x
\.
copy item from stdin (on_error ignore, reject_limit 1);
five	a	1	x
six	a	1	x
\.
copy item from stdin (on_error ignore);
5	a	1
\.
copy item from stdin (on_error ignore);
5	\N	1	x
\.
select id from item order by id;

-- Serial values, generated and dropped columns, and indexes on expressions
create table event (id serial, gone int, n int, twice int generated always as (n * 2) stored, k bigint generated always as identity, day date default '2000-01-01');
alter table event drop column gone;
create unique index on event ((n % 10)) where n > 0;
copy event (n) from stdin;
1
2
-1
-1
\.
copy event from stdin;
9	3	9	2024-02-29
\.
copy event (n) from stdin;
4
11
\.
select * from event order by id;

-- Types that only the session can read
create type mood as enum ('sad', 'glad');
create domain positive as int not null check (value > 0);
create table typed (m mood, p positive, r regclass, a int[]);
copy typed from stdin (on_error ignore);
glad	1	item	{1,NULL}
mad	1	item	{}
sad	0	item	{}
sad	\N	item	{}
sad	1	absent	{}
\.
copy typed (m) from stdin;
sad
\.
select * from typed;

-- Foreign keys are checked when the statement ends
create table node (id int primary key, parent int references node);
copy node from stdin;
1	2
2	\N
\.
copy node from stdin;
3	4
\.

create table nothing ();
copy nothing from stdin;


\.
copy item from stdin (freeze);
\.
begin;
truncate item;
copy item from stdin (freeze, encoding 'latin1');
1	é	1	x
\.
commit;
select name from item;

-- A volatile default sees the rows before its own
create table ticket (n bigint, note text);
create function next_ticket() returns bigint language sql volatile as 'select count(*) + 1 from ticket';
alter table ticket alter n set default next_ticket();
copy ticket (note) from stdin;
a
b
c
\.
select * from ticket order by n;
