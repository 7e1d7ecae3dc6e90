# shellcheck shell=bash
# Random SQL gets the answers that a real PostgreSQL gives. Needs its server programs, and `differ`, on the PATH.
. "$(dirname "$0")/common.sh"

start_spatedb trusting --auth trust
PGPORT=$port
start_postgres
for seed in 1 2 3; do
    differ "127.0.0.1:$port" "$PGHOST:$PGPORT" $seed 1000
done
