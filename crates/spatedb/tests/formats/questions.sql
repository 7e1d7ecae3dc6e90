-- One query a line. Each must have the same answer before the crash and after it, in every release.
SELECT datname FROM pg_database WHERE NOT datistemplate ORDER BY 1
SELECT rolname, rolcanlogin, rolconnlimit, rolvaliduntil, left(rolpassword, 13), pg_has_role(oid, 'reader', 'member') FROM pg_authid WHERE oid >= 16384 ORDER BY 1
SELECT relacl, attacl, has_schema_privilege('clerk', 'shop', 'usage') FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE relname = 'part' AND attname = 'price'
SELECT defaclrole::regrole, defaclobjtype, defaclacl FROM pg_default_acl
SELECT setconfig FROM pg_db_role_setting
SELECT relname, relkind, relpersistence FROM pg_class WHERE relnamespace IN ('public'::regnamespace, 'shop'::regnamespace) ORDER BY 1
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'shop'::regnamespace OR contypid = 'digit'::regtype ORDER BY 1
SELECT pg_get_indexdef('shop.dear'::regclass), obj_description('shop.part'::regclass), reltuples FROM pg_class WHERE relname = 'part'
SELECT enum_range(NULL::mood), twice(), increment_by, last_value >= 100 FROM pg_sequences WHERE sequencename = 'ticket'
SELECT * FROM shop.maker ORDER BY name
SELECT * FROM shop.part ORDER BY id
SELECT * FROM totals ORDER BY place
SELECT * FROM expressions ORDER BY c
SELECT * FROM cheap ORDER BY id
SELECT * FROM every_type ORDER BY bool
SELECT id, length(body), md5(body) FROM churn WHERE id < 8 ORDER BY id
SELECT count(*), sum(id), md5(string_agg(body, '' ORDER BY id)) FROM churn
SELECT count(*), sum(id), sum(length(body)) FROM loaded
