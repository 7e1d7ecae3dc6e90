-- Reading and writing through views.
create table item (id int primary key, name text, price int default 1);
insert into item values (1, 'pen', 2), (2, 'desk', 200);
create view cheap as select name as label, id, price, price * 2 as pair from item where price < 100;
create view named as select id, label, price from cheap where label <> '' with local check option;
create view strict_named as select * from named with cascaded check option;
create view total as select sum(price) from item;

select a.label, b.label from cheap a join named b using (id);
select c from cheap c;
insert into cheap values ('cup', 3) returning *;
insert into cheap (id, pair) values (4, 4);
update cheap set price = pair returning old.pair, new.pair;
update cheap set pair = 1;
delete from named n where n.id > 1 returning n.*;
insert into named values (5, '', 1);
insert into named values (5, 'sofa', 500);
insert into strict_named values (6, 'bed', 500);
update strict_named set price = 500;
insert into cheap values ('ink', 1, 7) on conflict (id) do update set price = excluded.pair returning *;
merge into cheap c using (values (1), (7)) s(id) on c.id = s.id
    when matched then update set label = 'merged'
    when not matched then insert (id, label) values (s.id, 'new')
    when not matched by source then delete;
select * from named for update;
select * from total for update;
update total set sum = 1;
select xmin from cheap;
alter table item add column weight int;
select * from cheap;
select * from item;

create view loop_a as select 1 as x;
create view loop_b as select * from loop_a;
create or replace view loop_a as select * from loop_b;
select * from loop_a;
delete from loop_a;
