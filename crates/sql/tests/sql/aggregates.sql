CREATE TABLE sale (region text, item text, amount int, day int);
INSERT INTO sale VALUES ('n', 'nut', 10, 1), ('n', 'nut', 10, 2), ('n', 'bolt', 30, 2), ('s', 'nut', NULL, 4),
    ('s', 'cog', 5, 7), (NULL, 'cog', 8, NULL), ('n', 'cog', 1, 5);
SELECT count(*), count(amount), sum(amount), max(item) FROM sale WHERE false;
SELECT region, count(*) FROM sale WHERE false GROUP BY region;
SELECT region, count(DISTINCT item), sum(DISTINCT amount), count(*) FILTER (WHERE day > 1) FROM sale GROUP BY 1;
SELECT region, string_agg(item, ',' ORDER BY day DESC, item), array_agg(DISTINCT item ORDER BY item DESC) FROM sale GROUP BY 1;
SELECT item FROM sale GROUP BY item HAVING item > 'c' AND sum(amount) > 14;
SELECT 1 FROM sale HAVING false;
SELECT region, item, grouping(region, item), sum(amount) FROM sale GROUP BY ROLLUP (region, item);
SELECT region, count(*) FROM sale WHERE false GROUP BY GROUPING SETS ((region), (), ());

SELECT day, item, row_number() OVER (ORDER BY day, item), rank() OVER w, dense_rank() OVER w, cume_dist() OVER w,
    percent_rank() OVER w, ntile(3) OVER (ORDER BY day, item) FROM sale WINDOW w AS (ORDER BY day) ORDER BY day, item;
SELECT region, day, item, lag(amount) OVER w, lead(amount, 2, -1) OVER w, first_value(item) OVER w, nth_value(item, 2) OVER w
    FROM sale WINDOW w AS (PARTITION BY region ORDER BY day, item) ORDER BY day, item;
SELECT day, item, sum(amount) OVER (ORDER BY day), sum(amount) OVER (), count(*) FILTER (WHERE amount > 8) OVER (PARTITION BY region) FROM sale ORDER BY day, item;
SELECT day, item, array_agg(amount) OVER (ORDER BY day, item ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW) FROM sale ORDER BY day, item;
SELECT day, item, sum(amount) OVER (ORDER BY day RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING),
    sum(amount) OVER (ORDER BY day DESC RANGE BETWEEN 1 FOLLOWING AND 3 FOLLOWING) FROM sale ORDER BY day, item;
SELECT day, item, sum(amount) OVER (ORDER BY day GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES),
    count(*) OVER (ORDER BY day GROUPS BETWEEN 2 PRECEDING AND 1 PRECEDING) FROM sale ORDER BY day, item;
SELECT region, sum(amount), rank() OVER (ORDER BY sum(amount)) FROM sale GROUP BY region ORDER BY region;
SELECT sum(amount) OVER (ROWS -1 PRECEDING) FROM sale;

-- Which of equal values is the extreme.
SELECT octet_length(min(c)) a, octet_length(max(c)) b, min(n), max(n) FROM (VALUES ('a '::bpchar, 1.0), ('a', 1.00), ('a  ', 1.000)) v(c, n);

-- ntile starts at the first row whose argument is not NULL.
SELECT p, g, ntile(CASE WHEN g > p THEN g END) OVER (PARTITION BY p ORDER BY g), ntile(NULL) OVER ()
    FROM generate_series(0, 2) p, generate_series(1, 5) g ORDER BY p, g;

-- A fraction is checked even if there are no values, but an array of fractions is not.
SELECT percentile_cont(2) WITHIN GROUP (ORDER BY amount) FROM sale WHERE false;
SELECT percentile_disc(-1) WITHIN GROUP (ORDER BY amount) FROM sale WHERE amount IS NULL;
SELECT percentile_disc(ARRAY[2]) WITHIN GROUP (ORDER BY amount), percentile_cont(0.5) WITHIN GROUP (ORDER BY amount) FROM sale WHERE false;
SELECT percentile_cont(2) WITHIN GROUP (ORDER BY amount) FROM sale WHERE false GROUP BY region;
