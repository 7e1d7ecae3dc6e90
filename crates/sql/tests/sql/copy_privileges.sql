\ours
-- COPY's extensions need what the same INSERT would.
CREATE ROLE loader;
CREATE TABLE t (id int PRIMARY KEY, v text, secret text);
CREATE TABLE bad (line bigint, raw text, sqlstate text, message text);
INSERT INTO t VALUES (1, 'old', 'x');
GRANT INSERT ON t TO loader;
\on loader
SET ROLE loader;
COPY t (id, v) FROM '/dev/null';
COPY t (id, v) FROM STDIN ON CONFLICT DO NOTHING;
1	new
\.
COPY t (id, v) FROM STDIN ON CONFLICT (id) DO UPDATE SET v = excluded.v;
1	new
\.
COPY t (id, v) FROM STDIN (ON_ERROR ignore, REJECT_TABLE bad);
1	new
\.
\on main
GRANT SELECT (id, v), UPDATE (v) ON t TO loader; GRANT INSERT ON bad TO loader;
\on loader
COPY t (id, v) FROM STDIN ON CONFLICT (id) DO UPDATE SET v = excluded.v;
1	new
\.
COPY t (id, v) FROM STDIN ON CONFLICT (id) DO UPDATE SET v = t.secret;
1	new
\.
COPY t (id, v) FROM STDIN ON CONFLICT (id) DO UPDATE SET v = (SELECT max(raw) FROM bad);
1	new
\.
COPY t (id, v) FROM STDIN ON CONFLICT (id) DO UPDATE SET secret = '';
1	new
\.
COPY t (id, v) FROM STDIN (ON_ERROR ignore, REJECT_TABLE bad);
1	again
\.
-- Nobody may draw on an identity's sequence by the function that the planner uses.
SELECT spatedb_next_identity('t');
\on main
TABLE t;
SELECT line, sqlstate FROM bad;
