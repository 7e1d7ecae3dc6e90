\ours
-- A table is sampled once a query could use its statistics.
CREATE TABLE task (id int PRIMARY KEY, state int);
CREATE INDEX ON task (state);
INSERT INTO task SELECT n, n % 2 FROM generate_series(1, 4000) n;
SELECT state FROM task WHERE id = 1;
CREATE TABLE archive (LIKE task);
INSERT INTO archive SELECT * FROM task;
SELECT count(*) FROM pg_stats WHERE tablename = 'task';
SELECT count(*) FROM task WHERE state = 1;
SELECT n_distinct FROM pg_stats WHERE tablename = 'task' AND attname = 'state';

-- And again after many of its rows have changed, though it has not grown.
CREATE TABLE queue (id int PRIMARY KEY, state int);
CREATE INDEX ON queue (state);
INSERT INTO queue SELECT n, 0 FROM generate_series(1, 4000) n;
ANALYZE queue;
UPDATE queue SET state = id % 3;
\on other
SELECT count(*) FROM queue WHERE state = 1;
SELECT n_distinct FROM pg_stats WHERE tablename = 'queue' AND attname = 'state';
