\ours
-- A cascade may round the new key back to the old one. PostgreSQL then leaves an orphan.
CREATE TABLE exact (id numeric PRIMARY KEY);
CREATE TABLE rounded (id int REFERENCES exact ON UPDATE CASCADE);
INSERT INTO exact VALUES (1), (2);
INSERT INTO rounded VALUES (1), (2);
UPDATE exact SET id = 3 WHERE id = 2;
UPDATE exact SET id = 1.00 WHERE id = 1;
UPDATE exact SET id = 1.2 WHERE id = 1;
UPDATE exact SET id = 1.7 WHERE id = 1;
SELECT * FROM rounded;
