-- The types that parameters take from where they stand, and constants that share a plan.
create table t (id int primary key, name varchar(5), at timestamptz, tags text[]);
\parse a : select * from t where id = $1 and name = $2 and at > $3 and $4 = any (tags) limit $5 offset $6
\describe S a
\parse b : insert into t values ($1, $2, $3, $4), ($5, $6, null, array[$7]) returning $8
\describe S b
\parse c : insert into t (id, name) select $1, $2 where $3
\describe S c
\parse d 20 : update t set name = $2, tags[$3] = $4 where id in ($1, $5) or id = any ($6)
\describe S d
\parse e : select $1::int8, $1 + 1, coalesce($2, 1.5), case $3 when 'a' then $4 end, $5 between 1 and 2.5
\describe S e
\parse f : select $1 union select 1
\describe S f
\sync
\parse - : select $2::int
\sync
\parse - : select $1 is null
\sync
\parse - : select $1 is null or $1 = 1
\sync
\parse - : select $1 + $2
\sync
select $1;
select $0;

-- Statements that differ only in constants must still each get their own answer.
insert into t values (1, 'b'), (2, 'a');
select id, name from t order by 1;
select id, name from t order by 2;
select id + 1 from t group by id + 1;
select id + 1 from t group by id + 2;
select id / 2, count(*) from t group by 1;
select 'abc'::varchar(1);
select 'abc'::varchar(2);
select interval '2' year;
select interval '3' year;
select pg_typeof('a'), pg_typeof(1), pg_typeof(3000000000), pg_typeof(1.0);
select '1' between 0 and 1.5;
select '1.5' between 0.5 and 2;
select date '01/02/2003' = date '2003-01-02';
set datestyle = dmy;
select date '01/02/2003' = date '2003-01-02';
