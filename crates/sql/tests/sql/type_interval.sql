CREATE TABLE t (i interval);
INSERT INTO t VALUES ('0'), ('1.5 years'), ('-1 mon +2 days -03:04:05.6'), ('1 week 1.5 hours ago'), ('1-2'), ('3 4:05'), ('P1Y2M3DT4H5M6.5S'),
    ('P0001-02-03T04:05:06'), ('1h30m'), ('1 sec'), ('-infinity');
SELECT i FROM t ORDER BY i;
SET IntervalStyle = sql_standard;
SELECT i, '-1 2:03'::interval FROM t ORDER BY i;
SET IntervalStyle = iso_8601;
SELECT i FROM t ORDER BY i;
SET IntervalStyle = postgres_verbose;
SELECT i FROM t ORDER BY i;
RESET IntervalStyle;
SELECT '1 day 2 days'::interval;
SELECT '2147483648 days'::interval;
SELECT interval '90' minute, interval '1:30' minute to second, interval '1 2:03:04' day to hour, interval(1) '1.25 s', interval '17 months' year;
SELECT i * 1.5, i / 7, -i, justify_interval(i), extract(epoch FROM i), date_trunc('hour', i) FROM t ORDER BY i;
SELECT interval '1 mon' = interval '720 hours', justify_days('35 days'), justify_hours('-27 hours'), make_interval(weeks => 1, secs => 0.5);
SELECT sum(i), avg(i), to_char(max(i), 'YYYY-MM HH24:MI') FROM t WHERE isfinite(i);
SELECT interval 'infinity' * 0;
SELECT interval '178956970 years' * 2;
