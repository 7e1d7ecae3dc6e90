SELECT x::numeric FROM unnest('{1.50,-.5,5.,1e3,1.5e-3,1_000.000_1,0x1F,-0.00,nan,-inf,1e45}'::text[]) x;
SELECT '1e'::numeric;
SELECT '1e131072'::numeric;
SELECT 1.005::numeric(5, 2), -1.005::numeric(5, 2), 12345::numeric(3, -2), 0.00123::numeric(2, 4), 'NaN'::numeric(3, 1);
SELECT 999.995::numeric(5, 2);
SELECT 'inf'::numeric(5, 2);
SELECT 1::numeric(1001);
SELECT 1.10 + 2.2, 1.10 * 2.2, 1 / 3.0, 10000 / 3.0, 1 / 30000.0, 2 / 3.000000000000000000000, 7.5 % -2, div(-7.5, 2);
SELECT 170141183460469231731687303715884105727 + 1, 1e30 * 1e30 / 7, 1e40 - (1e40 - 0.1), 1e40 % 7;
SELECT 'inf'::numeric - 'inf', 'inf'::numeric * -2, 1 / 'inf'::numeric, 5 % 'inf'::numeric, 'NaN'::numeric / 0;
SELECT 1.0 / 0;
SELECT round(2.5), round(-2.567, 2), round(1250, -2), round(1.5, 3), trunc(-2.567, 1), ceil(-2.5), floor(-2.5), sign(-0.1);
SELECT scale(1.500), min_scale(1.500), trim_scale(100.00), gcd(1.5, 2.25), lcm(1.5, 2.25), factorial(25);
SELECT sqrt(2.0), sqrt(1e-10), exp(1.0), exp(-20.0), ln(2.0), ln(1.0000001), log(2.0, 1024), log(1e-5);
SELECT 2.0 ^ 100, 1.1 ^ -3, 2.0 ^ 0.5, (-2.0) ^ 3, 0.0 ^ 0, 1.0001 ^ 12345.6, 0.5 ^ 'inf';
SELECT 10.0 ^ 200000;
SELECT 'NaN'::numeric::int4;
SELECT 1e19::int8;
SELECT width_bucket(5.35, 0.024, 10.06, 5), array(SELECT generate_series(0, 1, 0.35));
SELECT sum(x), avg(x), variance(x), stddev(x), min(x), avg(x::int4), sum(x::int8) FROM unnest('{1.5,2.25,10}'::numeric[]) x;
SELECT numeric_send(x) FROM unnest('{0,0.00,-12345.678,0.00001,1e8,NaN,inf}'::numeric[]) x;
SELECT f, to_char(-1234.5, f), to_char(0.25, f), to_char(42, f)
FROM unnest('{9999.99,"9,999",FM9999.99,FM0000.00,0999,S9999,9999S,9999MI,SG9999,9999PR,L9G999D9,99V99,99th,RN,FMrn,9.99EEEE,"\"n=\"99"}'::text[]) f;
SELECT to_char(1, '9.9.9');
SELECT to_number('-12,345.60', '99G999D99'), to_number('<5>', '9PR'), to_number('7.5-', '9D9S'), to_number('$ 12', 'L99'),
    to_number('mcmxc', 'RN');
SELECT to_number('IIII', 'RN');

-- Arithmetic on columns, on both sides of what fits 64 bits.
SELECT a * b + a - 1, (a - b) * (a + b), i * i - 1
FROM (VALUES (1.50, 0.125, 3), (92233720368547758.07, 0.001, 46340), (3037000500, 3037000500, NULL), ('NaN', 1, -1),
    (1e-60, 1e-60, 0)) v (a, b, i);
SELECT i * i FROM (VALUES (1), (46341)) v (i);
SELECT i - 1::int2 FROM (VALUES (1::int2), ('-32768')) v (i);
SELECT i + i FROM (VALUES (1), (4611686018427387904)) v (i);
SELECT to_char('-inf'::float4, '9.999EEEE');
