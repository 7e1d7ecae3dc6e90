SET TimeZone = 'America/New_York';
SELECT x, x::timestamptz FROM unnest(ARRAY[
    '2021-03-14 02:30', '2021-11-07 01:30', '2021-06-01T12:00:00.1234567Z', '20210601 120000+0530', 'June 1, 2021 12:05 am PDT',
    '1-Jun-21 24:00', 'Tue 6/1/2021 23:59:60 Asia/Tokyo', '2021.152 12:00 UTC+3', 'J2459367.5', '1800-01-01', '0044-03-15 BC',
    '20000-07-01', '2011-03-27 02:30 MSK', '1995-07-01 MSK', 'epoch', '-infinity'
]) x;
SELECT '2021-02-29'::date;
SELECT '2021-13-01'::date;
SELECT '2021-01-01 25:00'::timestamp;
SELECT '2021-01-01 00:00+16'::timestamptz;
SELECT '2021-01-01 00:00 Nowhere/Land'::timestamptz;
SELECT '294277-01-01'::timestamp;
SELECT 'soon'::time;
SELECT '12:00:00.5678'::time(2), '4:05 pm +05:30'::timetz, '2000-01-01 00:00:00.5'::timestamp(0), 'today'::date = current_date;
CREATE VIEW v AS SELECT '2021-06-01'::date AS d, '2021-06-01 12:00:00.5'::timestamp AS t, '2021-06-01 12:00Z'::timestamptz AS z;
SET DateStyle = 'SQL, DMY';
SELECT *, '1/2/2003'::date - '2003-01-01'::date FROM v;
SET DateStyle = 'Postgres, MDY';
SELECT * FROM v;
SET DateStyle = German;
SELECT * FROM v;
SET DateStyle = 'ISO, MDY';
SELECT d + 30, d - interval '1 hour', d + time '01:02', d < t, d = z::date, t - z, z AT TIME ZONE 'Asia/Kolkata', t AT TIME ZONE 'PST' FROM v;
SELECT x + '1 day', x + '24 hours', x - '13 days 1 month'::interval, date_add(x, '1 day', 'UTC') FROM (SELECT '2021-03-13 12:00'::timestamptz) s (x);
SELECT '2020-01-31'::timestamp + '1 month', age('2021-03-01'::timestamp, '2019-12-31 06:00'), time '23:00' + interval '2 hours';
SELECT 'infinity'::timestamp + '-infinity';
SELECT u, extract(year FROM z), date_part(u, z) FROM v, unnest('{century,isoyear,quarter,week,dow,doy,hour,ms,timezone,epoch,julian}'::text[]) u;
SELECT extract(hour FROM d) FROM v;
SELECT extract(fortnight FROM t) FROM v;
SELECT u, date_trunc(u, t), date_trunc(u, z, 'Australia/Sydney') FROM v, unnest('{second,day,week,quarter,century}'::text[]) u;
SELECT date_bin('15 min', t, '2001-01-01 00:07'), make_date(-44, 3, 15), make_timestamptz(2021, 1, 2, 3, 4, 5.5, '+2'), to_timestamp(1e9) FROM v;
SELECT generate_series('2021-11-06'::timestamptz, '2021-11-08', '1 day');
SELECT (d, d + 2) OVERLAPS (d + 2, d + 3), (d, interval '3 days') OVERLAPS (d + 2, NULL::date) FROM v;
SELECT to_char(z, 'FMDay, Mon DDth YYYY HH12:MI:SS.MS a.m. TZ OF "Q"Q IYYY-IW-ID DDD J RM CC MONTH|') FROM v;
SELECT to_date('05 Dec 2000', 'DD Mon YYYY'), to_date('20001205', 'YYYYMMDD'), to_date('2006-42-4', 'IYYY-IW-ID'), to_date('69 60', 'YY DDD');
SELECT to_timestamp('2000/JUN  3 7:05:09.25 pm -03:30', 'YYYY-MON-DD HH:MI:SS.MS AM TZH:TZM');
SELECT to_date('2021-02-30', 'YYYY-MM-DD');
SELECT to_date('2021-xx', 'YYYY-MM');
SET TimeZone = -3.5;
SELECT z, current_setting('TimeZone') FROM v;
