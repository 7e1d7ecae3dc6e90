# shellcheck shell=bash
# Clients take turns on one connection through PgBouncer, and each keeps its own time zone.
. "$(dirname "$0")/common.sh"

prints '^done' pgbench --initialize --quiet
choose_port
printf '"%s" "%s"\n' "$PGUSER" "$PGPASSWORD" >"$SCRATCH/users"
cat >"$SCRATCH/pgbouncer.ini" <<INI
[databases]
postgres = host=$PGHOST port=$PGPORT
[pgbouncer]
listen_addr = $PGHOST
listen_port = $port
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
default_pool_size = 1
INI
start_other pgbouncer pgbouncer.ini

PGPORT=$port
prints 'processed: 200/200' pgbench --client=4 --transactions=50
PGTZ=Asia/Tokyo answers "SELECT timestamptz '2024-01-01 00:00Z'" '2024-01-01 09:00:00+09'
answers "SELECT timestamptz '2024-01-01 00:00Z'" '2024-01-01 00:00:00+00'
sql -c 'BEGIN' -c 'DELETE FROM pgbench_history'
answers 'SELECT count(*) FROM pgbench_history' 200
