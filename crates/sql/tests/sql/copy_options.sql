\verbose
create table t(a int, b text, g int generated always as (a) stored); create view v as select 1; create sequence s;
copy t to stdout (format x);
copy t to stdout (format csv, format csv);
copy t to stdout (foo 1);
copy t to stdout (format);
copy t to stdout (header foo);
copy t to stdout (header match);
copy t to stdout (header 2);
copy t to stdout (freeze foo);
copy t to stdout (format binary, delimiter ',');
copy t to stdout (format binary, null ',');
copy t to stdout (format binary, default ',');
copy t to stdout (format binary, header);
copy t to stdout (delimiter ',,');
copy t to stdout (delimiter E'\n');
copy t to stdout (null E'\n');
copy t to stdout (default E'\n');
copy t to stdout (default 'x');
copy t to stdout (delimiter 'a');
copy t to stdout (quote 'a');
copy t to stdout (escape 'a');
copy t to stdout (format csv, quote 'ab');
copy t to stdout (format csv, escape 'ab');
copy t to stdout (format csv, quote ',');
copy t to stdout (force_quote *);
copy t to stdout (force_quote 1);
copy t to stdout (format csv, force_null *);
copy t to stdout (format csv, force_not_null *);
copy t to stdout (force_null *);
copy t(a) to stdout (format csv, force_quote (b));
copy t(a) to stdout (format csv, force_quote (z));
copy t(a,a) to stdout;
copy t(g) to stdout;
copy t to stdout (null ',', delimiter ',');
copy t to stdout (format csv, null '"');
copy t to stdout (on_error ignore);
copy t to stdout (on_error stop);
copy t to stdout (log_verbosity x);
copy t to stdout (reject_limit 1);
copy t to stdout (reject_limit 0);
copy t to stdout (reject_limit 'x');
copy t to stdout (reject_limit);
copy t to stdout (encoding 'x');
copy t from '/nonexistent' (format csv, force_quote *);
copy t from '/nonexistent' (on_error x);
copy t from '/nonexistent' (format binary, on_error ignore);
copy t from '/nonexistent' (default ',', delimiter ',');
copy t from '/nonexistent' (default '"', format csv);
copy t from '/nonexistent' (default '\N');
copy t from '/nonexistent';
copy t from stdin (header match);
\.
copy t from stdin (format binary);
\.
copy t from '/nonexistent' where g > 0;
copy v from '/nonexistent';
copy s from '/nonexistent';
copy v to stdout;
copy s to stdout;
copy t to 'x';
copy t to '/nonexistent/x';
copy (delete from t) to stdout;
copy (select 1 into x) to stdout;
copy (select 1 a) to stdout (format csv, force_quote(z));
copy t to stdout (freeze);
\refused
copy t from program 'true';
begin read only;
copy t from '/nonexistent';
rollback;

-- FREEZE needs a table that is new since the innermost savepoint.
BEGIN;
CREATE TABLE frozen (n int);
SAVEPOINT s;
COPY frozen FROM stdin (FREEZE);
1
\.
ROLLBACK;

-- A column's DEFAULT NULL is a default, and its domain checks it.
CREATE DOMAIN required AS int NOT NULL;
CREATE TABLE null_defaults (i int, v varchar(5) DEFAULT NULL, r required DEFAULT NULL);
COPY null_defaults (i) FROM STDIN;
1
\.
COPY null_defaults FROM STDIN (DEFAULT 'D');
1	D	2
\.

-- An escape character that is also the delimiter
CREATE TABLE escaped (i int, a text, b text);
COPY escaped FROM STDIN (FORMAT csv, ESCAPE ',');
0,a,b
1,"a,",c
\.
