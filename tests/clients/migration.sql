CREATE SCHEMA "Field Work";
CREATE TYPE health AS ENUM ('good', 'failing', 'dead');
CREATE TYPE place AS (lat float8, lon float8);
CREATE DOMAIN percent AS numeric(4, 1) NOT NULL DEFAULT 0 CHECK (VALUE BETWEEN 0 AND 100);
CREATE SEQUENCE ticket AS int START 100 INCREMENT -1 MAXVALUE 100 CYCLE;
CREATE FUNCTION fahrenheit(celsius float8) RETURNS float8 IMMUTABLE RETURN celsius * 1.8 + 32;

CREATE TABLE sensor (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    removed text,
    name varchar(40) COLLATE "C" NOT NULL UNIQUE,
    state health DEFAULT 'good',
    site place,
    battery percent,
    parent int REFERENCES sensor DEFERRABLE INITIALLY DEFERRED
);
ALTER TABLE sensor DROP removed, ALTER state SET STATISTICS 10;
CREATE UNLOGGED TABLE "Field Work".visit (id serial, ticket int DEFAULT nextval('ticket'), notes jsonb, photos bytea[]);
CREATE TABLE reading (
    sensor int REFERENCES sensor ON DELETE CASCADE,
    at timestamptz(3),
    celsius float8,
    warm bool GENERATED ALWAYS AS (fahrenheit(celsius) > 70) STORED,
    PRIMARY KEY (sensor, at)
) WITH (fillfactor = 80);
CREATE INDEX ON reading (at DESC, abs(celsius)) INCLUDE (sensor) WHERE warm;
CREATE VIEW hottest AS
    SELECT s.name, max(celsius), rank() OVER (ORDER BY max(celsius) DESC) FROM sensor s JOIN reading ON sensor = s.id GROUP BY s.id;
CREATE VIEW working AS SELECT id, name, state FROM sensor WHERE state <> 'dead' WITH CHECK OPTION;
CREATE FUNCTION retire(which int) RETURNS void BEGIN ATOMIC UPDATE sensor SET state = 'dead' WHERE id = which; END;
COMMENT ON TABLE sensor IS 'One for each mast';
COMMENT ON COLUMN reading.at IS 'By the sensor''s clock';
COMMENT ON DOMAIN percent IS 'Of the whole';

INSERT INTO sensor (name, site, parent) SELECT 'mât ' || i, (i / 7.0, -i)::place, nullif(i - 1, 0) FROM generate_series(1, 20) i;
INSERT INTO reading SELECT 1 + i % 20, timestamptz '2025-01-01' + i * interval '1.5 s', i % 400 / 9.0 FROM generate_series(1, 5000) i;
INSERT INTO "Field Work".visit (notes, photos) VALUES ('{"a": "tab\there"}', ARRAY['\x00ff'::bytea, NULL]), (NULL, '{}');
ALTER TABLE reading ADD CHECK (celsius < 40) NOT VALID;
