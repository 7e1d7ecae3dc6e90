# shellcheck shell=bash
# psql moves files in and out, and describes what is there.
. "$(dirname "$0")/common.sh"

sql -c 'CREATE TABLE reading (id int PRIMARY KEY, note text NOT NULL, price numeric(8,2) CHECK (price > 0), day date)'
seq 50000 | awk '{ printf "%d,\"say \"\"%d\"\",\nthen stop\",%d.25,2024-02-29\n", $1, $1, $1 }' >"$SCRATCH/in.csv"
sql -c "\\copy reading FROM '$SCRATCH/in.csv' (FORMAT csv)"

for format in text csv binary; do
    sql -c "\\copy reading TO '$SCRATCH/$format' (FORMAT $format)" -c 'TRUNCATE reading' \
        -c "\\copy reading FROM '$SCRATCH/$format' (FORMAT $format)"
done
sql -c "\\copy (SELECT * FROM reading ORDER BY id) TO '$SCRATCH/out.csv' (FORMAT csv)"
cmp "$SCRATCH/in.csv" "$SCRATCH/out.csv"

prints 'public\|reading\|table\|postgres' sql -c '\dt'
prints 'price\|numeric\(8,2\)' sql -c '\d reading'
prints 'reading_pkey" PRIMARY KEY, btree \(id\)' psql -X -c '\d+ reading'
prints "^$PGDATABASE\\|postgres\\|UTF8" sql -c '\l'

sql -c "CREATE TYPE tide AS ENUM ('ebb', 'flood')" -c 'CREATE FUNCTION surge() RETURNS int RETURN 1'
python3 "$(dirname "$0")/psql/complete.py"
