-- A queued check fails only for a row that is this transaction's, and is still at fault.
CREATE TABLE pair (a int, b int, PRIMARY KEY (a, b));
INSERT INTO pair VALUES (1, 1), (2, 1);
CREATE TABLE whole (a int, b int, FOREIGN KEY (a, b) REFERENCES pair MATCH FULL DEFERRABLE INITIALLY DEFERRED);
BEGIN; INSERT INTO whole VALUES (1, NULL), (2, NULL), (NULL, NULL); UPDATE whole SET b = 1 WHERE a > 0; COMMIT;
BEGIN; INSERT INTO whole VALUES (NULL, 1); DELETE FROM whole WHERE a IS NULL; COMMIT;
BEGIN; INSERT INTO whole VALUES (1, NULL), (2, NULL); UPDATE whole SET b = 1 WHERE a = 1; COMMIT;
BEGIN; UPDATE whole SET a = NULL WHERE a = 1; COMMIT;
BEGIN; INSERT INTO whole VALUES (3, NULL); UPDATE whole SET b = 1 WHERE a = 3; COMMIT;
SELECT * FROM whole;

-- Rows from before a constraint that is not valid.
CREATE TABLE old (id int, a int, b int);
INSERT INTO old VALUES (1, 5, 5), (2, 5, NULL);
ALTER TABLE old ADD FOREIGN KEY (a, b) REFERENCES pair MATCH FULL DEFERRABLE INITIALLY DEFERRED NOT VALID;
BEGIN; INSERT INTO old VALUES (3, 5, 5), (4, 5, NULL); DELETE FROM old WHERE id > 2; COMMIT;
BEGIN; SAVEPOINT s; INSERT INTO old VALUES (3, 5, 5); RELEASE s; UPDATE old SET id = 4 WHERE id = 3; COMMIT;

-- Another's row, whose parent is too new to be seen.
CREATE TABLE parent (k int PRIMARY KEY);
CREATE TABLE child (k int REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO child VALUES (1); DELETE FROM child;
\on other
INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1);
\on main
COMMIT;

-- A function's statement has its own checks, though its caller has just queued the same.
CREATE TABLE prompt (k int REFERENCES parent);
CREATE FUNCTION child_first() RETURNS int LANGUAGE sql
AS 'INSERT INTO prompt VALUES (2); INSERT INTO parent VALUES (2); SELECT 2';
INSERT INTO prompt SELECT CASE n WHEN 1 THEN 2 ELSE child_first() END FROM generate_series(1, 2) n;
