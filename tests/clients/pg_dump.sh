# shellcheck shell=bash
# A database goes through a parallel dump and restore, and comes out the same.
. "$(dirname "$0")/common.sh"

sql <<'SQL'
CREATE TYPE size AS ENUM ('small', 'large');
CREATE TABLE maker (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE part (id serial PRIMARY KEY, maker int REFERENCES maker ON DELETE CASCADE, size size DEFAULT 'small');
CREATE INDEX large_parts ON part (maker DESC) WHERE size = 'large';
CREATE VIEW stock AS SELECT name, count(*) FROM maker JOIN part ON part.maker = maker.id GROUP BY name;
INSERT INTO maker (name) SELECT 'maker ' || n FROM generate_series(1, 50) n;
INSERT INTO part (maker) SELECT n % 50 + 1 FROM generate_series(1, 5000) n;
SQL
pg_dump --format=directory --jobs=2 --file="$SCRATCH/archive"
sql -c 'CREATE DATABASE restored'
pg_restore --exit-on-error --jobs=2 --dbname=restored "$SCRATCH/archive"
pg_restore --exit-on-error --clean --single-transaction --dbname=restored "$SCRATCH/archive"

contents() { pg_dump --restrict-key=fixed "$1" | sort; }
diff <(contents "$PGDATABASE") <(contents restored)
PGDATABASE=restored answers 'INSERT INTO part DEFAULT VALUES RETURNING id' 5001
