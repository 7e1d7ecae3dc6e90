# shellcheck shell=bash
# The recipe of docs/sharding.md: two servers behind a real PostgreSQL.
. "$(dirname "$0")/common.sh"

start_spatedb second
shards=("$PGPORT" "$port")
for shard in 0 1; do
    sql -p "${shards[shard]}" -v shard="$shard" -v shards=2 -f "$(dirname "$0")/../../examples/shard.sql"
done
start_postgres
PGPORT=$port
sql -c "CREATE DATABASE coordinator TEMPLATE template0 ENCODING UTF8 LOCALE 'C'"
export PGDATABASE=coordinator
sql -v port0="${shards[0]}" -v port1="${shards[1]}" -v password="$PGPASSWORD" -f "$(dirname "$0")/../../examples/shards.sql"

sql -c "INSERT INTO event SELECT n, 'sale', 1 FROM generate_series(1, 5000) n"
sql -c 'UPDATE event SET amount = amount + 1 WHERE id <= 10'
sql -c 'DELETE FROM event WHERE id > 4000 AND random() < 2'
answers 'SELECT count(*), sum(amount) FROM event' '4000|4010'

# A failure on one shard undoes the statement on both.
same 'a duplicate key' 'ERROR:  23505' \
    "$(sql -v VERBOSITY=sqlstate -c "INSERT INTO event SELECT n, 'late' FROM generate_series(4000, 4100) n" 2>&1)"
for shard in 0 1; do
    PGPORT=${shards[shard]} PGDATABASE=postgres answers 'SELECT count(*) FROM event' "$(sql -c "SELECT count(*) FROM event$shard")"
done
answers 'SELECT max(id) FROM event' 4000

same 'a row that would be on the wrong shard' 'ERROR:  23514' \
    "$(sql -v VERBOSITY=sqlstate -c 'UPDATE event SET id = 100002 WHERE id = 12' 2>&1)"
