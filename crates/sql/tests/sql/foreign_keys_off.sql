-- Restores and test fixtures turn foreign keys off, for a table or for the session.
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int, parent int REFERENCES parent ON DELETE CASCADE);
INSERT INTO parent VALUES (1), (2), (3), (4);
INSERT INTO child VALUES (1, 1), (2, 2), (3, 3), (4, 4);
ALTER TABLE child DISABLE TRIGGER ALL;
COPY child FROM stdin;
5	50
\.
DELETE FROM parent WHERE id = 1;
ALTER TABLE child ENABLE TRIGGER ALL;
INSERT INTO child VALUES (6, 60);
ALTER TABLE parent DISABLE TRIGGER ALL;
DELETE FROM parent WHERE id = 2;
INSERT INTO child VALUES (6, 60);
ALTER TABLE parent ENABLE TRIGGER ALL;
SET session_replication_role = replica;
INSERT INTO child VALUES (7, 70);
COPY child FROM stdin;
8	80
\.
DELETE FROM parent WHERE id = 3;
INSERT INTO parent VALUES (4);
DELETE FROM child WHERE parent NOT IN (4, 70) RETURNING *;
ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent;
RESET session_replication_role;
INSERT INTO child VALUES (9, 90);
DELETE FROM parent WHERE id = 4;
SELECT * FROM child;
