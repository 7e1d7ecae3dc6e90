-- A view's default is a value like any other to a column that generates its own.
create table g (id int generated always as identity, a int);
create view gv as select * from g;
alter view gv alter id set default 50;
insert into gv (a) values (1);
insert into gv values (default, 2);
insert into gv values (default, 2), (default, 3);
insert into gv (a) select 4;
insert into gv (a) overriding system value values (5);
insert into gv (a) overriding user value values (6);
update gv set id = default;
merge into gv using (select 7 as a) s on false when not matched then insert (a) values (s.a);
select * from g;

-- A subscript is never evaluated twice.
create type pq as (p int, q int);
create table c (cs pq[]);
create sequence s;
insert into c values ('{"(1,1)","(2,2)"}');
\refused
update c set cs[nextval('s')].q = 7;
update c set cs[nextval('s')] = row(3, 3) returning *;
update c set cs[1 + 1].q = 7 returning *;
