SELECT x::inet, x::inet::text, host(x::inet), network(x::inet), broadcast(x::inet), netmask(x::inet), family(x::inet)
FROM unnest('{192.168.1.5/24,10.0.0.1,2001:DB8:0:0:1::/64,::ffff:1.2.3.4}'::text[]) x;
SELECT '10'::cidr, '192.168.1'::cidr, '128.1'::cidr, '10.1/16'::inet, '10.1.2.3/8'::inet::cidr;
SELECT '10.0.0.1/8'::cidr;
SELECT '10.0.0.256'::inet;
SELECT a << '10.0.0.0/8', a <<= a, a >> a, a && '10.1.0.0/16', a + 256, a - '10.0.0.0', ~a, a & '255.0.255.0', set_masklen(a, 8),
    inet_merge(a, '10.3.0.0')
FROM (SELECT '10.1.2.3'::inet) s (a);
SELECT '255.255.255.255'::inet + 1;
SELECT '{A0EEBC999C0B4EF8-BB6D6BB9BD380A11}'::uuid, uuid_extract_version(gen_random_uuid()), uuidv7() < uuidv7(),
    uuid_extract_timestamp('017f22e2-79b0-7cc3-98c4-dc0c0c07398f'), uuid_extract_timestamp('c232ab00-9414-11ec-b3c8-9f6bdeced846');
SELECT 'a0eebc99'::uuid;
SELECT abbrev(n), n::char(20) FROM unnest('{0.0.0.0/0, 10.128.0.0/9, 1.2.3.4/32, ::/0, 2001:db8::/32, 2001:db8::/48,
    ::1/128, 2001:0:0:1::/64, ::ffff:1.2.3.0/120, fe80::/10}'::cidr[]) n;
SELECT '10.1.2.3'::inet::bpchar;
