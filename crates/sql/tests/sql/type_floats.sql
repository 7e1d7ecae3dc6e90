SELECT x::float8, x::float4 FROM unnest('{0,-0,0.1,0.0001,0.00001,123456,1234567,1e14,1e15,1.5e30,NaN,-inf}'::text[]) x;
SET extra_float_digits = 0;
SELECT 0.1::float8 + 0.2, pi(), pi()::float4, 1e-7::float8;
SET extra_float_digits = -12;
SELECT pi() * 1000, pi();
RESET extra_float_digits;
SELECT '1e400'::float8;
SELECT '1e-50'::float4;
SELECT '1.5x'::float8;
SELECT 1e308::float8 * 10;
SELECT 1e-308::float8 / 1e100;
SELECT 1e39::float8::float4;
SELECT 1::float8 / 0;
SELECT 'NaN'::float8::int4;
SELECT 'NaN'::float8 = 'NaN', 'NaN'::float8 > 'inf', 0.1::float4 = 0.1::float8, 0.1::float4::numeric, (1 / 3::float8)::numeric;
SELECT round(2.5::float8), trunc(-2.7::float8), ceil(-0.5::float8), sign(-3::float8), |/ 16, ||/ 8, 2 ^ 10, log(1000::float8);
SELECT sind(30), cosd(60), tand(45), tand(90), cotd(180), asind(0.5), acosd(-0.5), atan2d(1, -1), degrees(pi());
SELECT sqrt(-1::float8);
SELECT ln(0::float8);
SELECT 0::float8 ^ -1;
SELECT (-8)::float8 ^ 0.5;
SELECT asin(2);
SELECT width_bucket(x, 0::float8, 10, 5), width_bucket(x, 10::float8, 0, 5) FROM unnest('{-1,0,3.9,10}'::float8[]) x;
SELECT sum(x), avg(x), var_samp(x), stddev_pop(x), corr(x, x * x), regr_slope(2 * x + 1, x), regr_intercept(2 * x + 1, x)
FROM unnest('{1,2,4,NULL}'::float8[]) x;
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY x), percentile_disc('{0,0.5,1}'::float8[]) WITHIN GROUP (ORDER BY x DESC),
    mode() WITHIN GROUP (ORDER BY x)
FROM unnest('{1,4,4,2}'::float8[]) x;
SELECT 1e23::float8, 80621024::float4, 61150496654375264::float8, 9007199254740994::float8;
SELECT sum(x), avg(x) FROM (VALUES ('-0'::float8), ('-0')) v (x);
