CREATE SCHEMA s;
CREATE TYPE s.mood AS ENUM ('sad', 'ok');
CREATE DOMAIN code AS varchar(5) NOT NULL DEFAULT 'x' CHECK (VALUE <> '');
CREATE TYPE pair AS (a int, b text);
CREATE TABLE parent (id serial PRIMARY KEY, gone int, "Name" text UNIQUE, m s.mood[], c code) WITH (fillfactor = 90);
ALTER TABLE parent DROP gone;
CREATE TABLE s.child (
    id bigint GENERATED ALWAYS AS IDENTITY, p int REFERENCES parent ON DELETE SET NULL DEFERRABLE,
    n numeric(7, 2) CHECK (n > 0), twice numeric GENERATED ALWAYS AS (n * 2) STORED, at timestamptz(3)
);
CREATE INDEX child_idx ON s.child (p DESC, (n + 1)) INCLUDE (at) WHERE p > 0;
CREATE VIEW v AS SELECT id, id + 1 AS next FROM parent;
CREATE FUNCTION f(a int, b text DEFAULT 'x', OUT c int, OUT d text) LANGUAGE sql STABLE AS 'SELECT a, b';
COMMENT ON TABLE parent IS 'a table';
COMMENT ON COLUMN parent."Name" IS 'a column';

-- pg_catalog
SELECT oid::regclass, relkind, relpersistence, relnatts, relchecks, relhasindex, relhastriggers, reloptions, reltype::regtype
  FROM pg_class WHERE relnamespace::regnamespace::text IN ('public', 's');
SELECT attname, attnum, format_type(atttypid, atttypmod), attlen, attbyval, attalign, attstorage, attnotnull, atthasdef,
  attidentity, attgenerated, attisdropped, attcollation, attndims
  FROM pg_attribute WHERE attrelid IN ('parent'::regclass, 's.child'::regclass);
SELECT indexrelid::regclass, indnatts, indnkeyatts, indisunique, indisprimary, indkey, indoption, indcollation,
  (SELECT opcname FROM pg_opclass WHERE oid = indclass[0]), pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid)
  FROM pg_index WHERE indrelid IN ('parent'::regclass, 's.child'::regclass);
SELECT conname, contype, conrelid::regclass, contypid::regtype, conindid::regclass, confrelid::regclass, conkey, confkey,
  confdeltype, condeferrable, connoinherit FROM pg_constraint WHERE connamespace::regnamespace::text IN ('public', 's');
SELECT typname, typtype, typcategory, typlen, typelem::regtype, typarray::regtype, typbasetype::regtype, typtypmod,
  typnotnull, typdefault, typinput, typsend FROM pg_type WHERE typname IN ('mood', '_mood', 'code', 'pair', 'int4', '_text', 'name');
SELECT enumlabel, enumsortorder FROM pg_enum WHERE enumtypid = 's.mood'::regtype;
SELECT proname, prokind, provolatile, pronargs, pronargdefaults, prorettype::regtype, proargtypes, proallargtypes, proargmodes,
  proargnames, prosrc FROM pg_proc WHERE oid = 'f'::regproc;
SELECT classid::regclass, refobjsubid, deptype FROM pg_depend WHERE refobjid = 'parent'::regclass AND refobjsubid > 0
  AND classid <> 'pg_class'::regclass;
SELECT DISTINCT objid::regclass, refobjsubid, deptype FROM pg_depend
  WHERE refobjid = 's.child'::regclass AND classid = 'pg_class'::regclass AND refobjsubid > 0;
SELECT objsubid, description FROM pg_description WHERE objoid = 'parent'::regclass;
SELECT obj_description('parent'::regclass, 'pg_class'), obj_description('parent'::regclass, 'pg_type'), col_description('parent'::regclass, 3);
SELECT * FROM pg_tables WHERE schemaname = 's';
SELECT * FROM pg_indexes WHERE tablename = 'parent';
SELECT * FROM pg_sequences;
SELECT count(*) FROM pg_inherits;

-- Names
SELECT 'PARENT'::regclass, '"s".child'::regclass, 'pg_class'::regclass::oid, 0::regclass, 1::regclass, 'int[]'::regtype,
  's.mood'::regtype, 'f(int, text)'::regprocedure, '+(int,int)'::regoperator, 's'::regnamespace, '"C"'::regcollation;
SELECT to_regclass('child'), to_regclass('nowhere.child'), to_regclass('a b'), to_regtype('hstore'), to_regtype('varchar(3)'),
  to_regproc('nothing'), to_regnamespace('s'), to_regrole('nobody');
SELECT 'child'::regclass;
SELECT 'nothing'::regtype;
SELECT 'abs'::regproc;
SELECT format_type(1042, NULL), format_type(1042, -1), format_type(1015, 7), format_type(1184, 2), format_type(0, NULL), format_type(1, 1);
SELECT pg_get_serial_sequence('parent', 'id'), pg_get_serial_sequence('s.child', 'id'), pg_get_serial_sequence('parent', 'c');
SELECT current_schema, current_schemas(true), pg_table_is_visible('s.child'::regclass), pg_type_is_visible('code'::regtype);
SET search_path = s;
SELECT 'public.parent'::regclass, 'child'::regclass, 'public.code'::regtype, 'public.f'::regproc, current_schemas(false);
RESET search_path;
SELECT has_table_privilege('parent', 'select, insert'), has_column_privilege('parent', 'id', 'UPDATE'), has_table_privilege(1, 'select');
SELECT has_schema_privilege('s', 'select');
SELECT acldefault('r', 10), acldefault('f', 10), pg_get_userbyid(10), pg_get_userbyid(1), pg_encoding_to_char(6);
SELECT pg_relation_size('v'), pg_total_relation_size('parent') = pg_table_size('parent') + pg_indexes_size('parent');
SELECT catcode, count(*), count(*) FILTER (WHERE barelabel) FROM pg_get_keywords() GROUP BY 1;

-- information_schema
SELECT * FROM information_schema.tables WHERE table_schema IN ('public', 's');
SELECT * FROM information_schema.columns WHERE table_schema IN ('public', 's');
SELECT * FROM information_schema.views WHERE table_name = 'v';
SELECT * FROM information_schema.view_table_usage WHERE view_name = 'v';
SELECT * FROM information_schema.sequences;
SELECT * FROM information_schema.domains WHERE domain_name = 'code';
SELECT * FROM information_schema.table_constraints WHERE table_schema IN ('public', 's');
SELECT * FROM information_schema.key_column_usage WHERE table_schema IN ('public', 's');
SELECT * FROM information_schema.constraint_column_usage WHERE table_schema IN ('public', 's');
SELECT * FROM information_schema.referential_constraints;
SELECT * FROM information_schema.check_constraints WHERE constraint_schema IN ('public', 's');
SELECT routine_name, data_type, routine_definition, parameter_name, parameter_mode, parameter_default
  FROM information_schema.routines JOIN (SELECT specific_name, parameter_name, parameter_mode, parameter_default
  FROM information_schema.parameters) p USING (specific_name) WHERE routine_schema = 'public';
SELECT (information_schema._pg_expandarray(ARRAY['a', 'b'])).*;
SELECT typname[0], typname[20], typname[64] FROM pg_type WHERE oid = 1007;
SELECT * FROM information_schema.element_types WHERE object_name = 'parent';
SELECT * FROM information_schema.role_table_grants WHERE table_name = 'parent';
SELECT property, pg_index_column_has_property('s.child_idx', 1, property), pg_index_has_property('s.child_idx', property)
  FROM unnest('{asc,desc,nulls_first,index_scan,other}'::text[]) property;
SELECT * FROM pg_timezone_names WHERE name = 'Asia/Tokyo';
CREATE TABLE counted AS SELECT nullif(i % 4, 0) AS n FROM generate_series(1, 100) i;
ANALYZE counted;
SELECT reltuples, null_frac, n_distinct, most_common_freqs FROM pg_class JOIN pg_stats ON tablename = relname WHERE relname = 'counted';
CREATE TABLE sampled AS SELECT n, n::float4 / 10 AS f, 'a ' || n AS t, date '2024-01-01' + n AS d FROM generate_series(1, 3) n;
ANALYZE sampled;
SELECT attname, histogram_bounds, to_jsonb(histogram_bounds), array_length(histogram_bounds, 1), array_to_string(histogram_bounds, ';') FROM pg_stats WHERE tablename = 'sampled';
SELECT histogram_bounds::text::int[] FROM pg_stats WHERE tablename = 'sampled' AND attname = 'n';
DROP TABLE sampled;
CREATE FUNCTION s.half(int) RETURNS int RETURN $1 / 2;
CREATE VIEW s.halves AS SELECT s.half(p) FROM s.child WHERE n > 0;
SELECT * FROM information_schema.view_column_usage WHERE view_schema IN ('s', 'public');
SELECT table_name, specific_schema FROM information_schema.view_routine_usage WHERE table_schema = 's';
SELECT * FROM information_schema.column_column_usage;
SELECT * FROM information_schema.column_domain_usage WHERE table_schema = 'public';
SELECT * FROM information_schema.column_udt_usage WHERE table_name = 'parent';
SELECT * FROM information_schema.constraint_table_usage WHERE table_schema IN ('s', 'public');
SELECT * FROM information_schema.domain_constraints WHERE domain_schema = 'public';
SELECT * FROM information_schema.user_defined_types;
SELECT * FROM information_schema.attributes;
\refused
TABLE pg_shmem_allocations;
