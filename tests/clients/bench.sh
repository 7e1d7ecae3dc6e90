# shellcheck shell=bash
# `spatedb bench` at its smallest sizes: every figure is there, and nothing is left behind however the run ends.
. "$(dirname "$0")/common.sh"

start_postgres
PGPORT=$port
report=$SCRATCH/report
bench=("$SPATEDB" bench --against "postgresql://$PGUSER@$PGHOST:$PGPORT/$PGDATABASE" --output "$report"
    -c shared_buffers=64MB --scale 1 --rows 1000 --clients 2 --streams 2 --rounds 1 --latency-seconds 2)

left_nothing() {
    answers "SELECT count(*) FROM pg_database WHERE datname LIKE 'spatedb%'" 0
    same 'scratch directories' '' "$(find "$report" -mindepth 1 -type d)"
}

prints 'PostgreSQL has fsync = off' "${bench[@]}" --seconds 1
left_nothing
python3 "$(dirname "$0")/bench/check.py" "$report"

mkfifo "$SCRATCH/progress"
"${bench[@]}" --seconds 600 reads 2>"$SCRATCH/progress" &
running=$!
{
    grep -q 'Point reads'
    kill -TERM $running
    prints interrupted cat
} <"$SCRATCH/progress"
wait $running && exit 1
left_nothing
