-- old and new through a view.
create table t (id int primary key, b text);
create view v as select id, b, 7 k, coalesce(b, 'zz') cb, (select 1) s from t;
create view over_v as select id, k + 1 as k from v;
insert into v (id) values (8) returning old.k, old.cb, old.s, old is null, old, to_json(old), (old).k, new.k, new;
insert into over_v (id) values (9) returning old.*, new.*;
insert into v (id) values (8), (10) on conflict (id) do update set b = excluded.cb returning id, old.k, old.cb, new.cb;
update v set b = 'x' where id = 9 returning old, new, (select old.k);
delete from v where id = 9 returning old.*, new.*, new, k;
merge into v using (values (8), (10), (11)) s (id) on v.id = s.id
  when matched and v.id = 8 then delete when matched then update set b = 'm' when not matched then insert (id) values (s.id)
  returning merge_action(), old.k, new.k, old, new, v.k;

-- The whole row of a join that an outer join extends.
create table p (id int);
create table q (id int, x int);
insert into p values (1), (2), (null);
insert into q values (1, null), (3, 3), (null, null);
create type pair as (a int, b bigint);
select p.id, to_json(j), count(j) over () from p left join (q join p p2 using (id)) j on j.id = p.id;
select p.id, j, (j).id, (j).*, j::pair from (q join p p2 using (id)) j right join p on j.id = p.id;
select p.id, j from p left join (q full join p p2 using (id)) j on p.id = 1;
select p.id, j from p full join (q right join (select null::int as id) n using (id)) j on p.id = 1 and false;
select p.id, j from p left join (p p3 join (generate_series(1, 1) g (id) join q using (id)) j on j.id = p3.id) on p3.id = p.id;
select (case when id = 1 then row(id, 2) end).f1 from p;
select p.id, l.* from p left join (q join p p2 using (id)) j on j.id = p.id, lateral (select j::text) l;
create view joined as select p.id, j::text from p left join (q join p p2 using (id)) j on j.id = p.id;
select * from joined;
merge into t using (q join p using (id)) j on t.id = j.id when not matched by source then delete returning t.id, j;
