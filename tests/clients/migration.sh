# shellcheck shell=bash
# A database goes from a real PostgreSQL to SpateDB and back, in every format, and nothing changes.
. "$(dirname "$0")/common.sh"

start_postgres
reference_port=$port

# contents ARGUMENT...: the schema and the rows of a database, as lines in an order that storage does not affect.
contents() { pg_dump --restrict-key=fixed "$@" | grep -v '^--' | sort; }

sql -p "$reference_port" -d postgres -c 'CREATE DATABASE original' -c '\c original' -f "$(dirname "$0")/migration.sql"
contents -p "$reference_port" original >"$SCRATCH/expected"

pg_dump -p "$reference_port" --format=custom --file="$SCRATCH/inward" original
for attempt in first again; do
    pg_restore --dbname="$PGDATABASE" --jobs=3 --clean --if-exists --exit-on-error "$SCRATCH/inward"
    contents | diff --label "expected" --label "restored $attempt" -u "$SCRATCH/expected" -
done

for format in plain custom tar directory; do
    jobs=$([ $format = directory ] && echo 3 || echo 1)
    pg_dump --format=$format --jobs="$jobs" --file="$SCRATCH/$format"
    createdb -p "$reference_port" $format
    if [ $format = plain ]; then
        sql -p "$reference_port" -d $format -f "$SCRATCH/$format" >/dev/null
    else
        pg_restore -p "$reference_port" --dbname=$format --exit-on-error "$SCRATCH/$format"
    fi
    contents -p "$reference_port" $format | diff --label expected --label $format -u "$SCRATCH/expected" -
done

for command in '\d+ sensor' '\d+ reading' '\d+ hottest' '\d ticket' '\dD+' '\dT+' '\df' '\sf retire' '\d "Field Work".*'; do
    same "$command" "$(psql -X -p "$reference_port" -d original -c "$command")" "$(psql -X -c "$command")"
done
