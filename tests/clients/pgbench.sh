# shellcheck shell=bash
# pgbench loads its tables both ways, and keeps its books in every protocol mode.
. "$(dirname "$0")/common.sh"

prints '^done' pgbench --initialize --quiet --init-steps=dtGvp
prints '^done' pgbench --initialize --quiet --foreign-keys
answers 'SELECT count(*), max(aid) FROM pgbench_accounts' '100000|100000'

bench() { prints 'processed: 400/400' pgbench --no-vacuum --client=4 --jobs=2 --transactions=100 "$@"; }
for mode in simple extended prepared; do
    bench --protocol=$mode
    bench --protocol=$mode --select-only
done
pgbench --show-script=tpcb-like 2>&1 | sed 's/^BEGIN;/\\startpipeline\n&/; s/^END;/&\n\\endpipeline/' >"$SCRATCH/pipeline"
bench --protocol=prepared --file="$SCRATCH/pipeline"

total=$(sql -c 'SELECT sum(delta) FROM pgbench_history')
answers 'SELECT count(*) FROM pgbench_history' 1600
answers 'SELECT sum(abalance) FROM pgbench_accounts' "$total"
answers 'SELECT sum(tbalance) FROM pgbench_tellers' "$total"
answers 'SELECT sum(bbalance) FROM pgbench_branches' "$total"
