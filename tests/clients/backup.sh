# shellcheck shell=bash
# Backups under pgbench and COPY: alone at wal_level = minimal, and to a chosen time through an archive in a directory
# and one in a bucket of SeaweedFS.
. "$(dirname "$0")/common.sh"

unset "${!AWS_@}"
choose_port
export AWS_ENDPOINT_URL=http://127.0.0.1:$port AWS_ACCESS_KEY_ID=tester AWS_SECRET_ACCESS_KEY=not-a-secret NO_PROXY=127.0.0.1
weed_flags=(-s3.port="$port")
for flag in {master,volume,filer}.port {master,volume,filer,s3}.port.grpc; do
    choose_port
    weed_flags+=("-$flag=$port")
done
mkdir "$SCRATCH/weed" "$SCRATCH/archive"
cat >"$SCRATCH/weed/s3.json" <<JSON
{"identities": [{"name": "tester", "actions": ["Admin"],
    "credentials": [{"accessKey": "$AWS_ACCESS_KEY_ID", "secretKey": "$AWS_SECRET_ACCESS_KEY"}]}]}
JSON
env --chdir="$SCRATCH/weed" weed -logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 "${weed_flags[@]}" \
    -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock -master.peers=none \
    -master.telemetry=false -master.volumeSizeLimitMB=256 -volume.max=32 -volume.preStopSeconds=0 >"$SCRATCH/weed.log" 2>&1 &
weed=$!
servers+=("$weed")

# bucket METHOD PATH [OPTION...]
bucket() {
    curl --silent --fail --request "$1" "$AWS_ENDPOINT_URL/logs$2" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
        --aws-sigv4 aws:amz:us-east-1:s3 --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" "${@:3}"
}

patiently() {
    for _ in {1..600}; do
        "$@" && return
        sleep 0.1
    done
    echo "never succeeded: $*" >&2
    exit 1
}

is_true() { [ "$(sql -c "SELECT $1")" = t ]; }
is_archived() { [ -z "$(sql -c 'SELECT pg_switch_wal()' 2>&1 >/dev/null)" ]; }
transactions() { sql -c 'SELECT count(*) FROM pgbench_history'; }
load() { seq "$1" "$2" | sql -c 'COPY loaded FROM STDIN'; }

# fails PATTERN COMMAND...
fails() {
    local output
    ! output=$("${@:2}" 2>&1) && grep -Eq -- "$1" <<<"$output" && return
    printf '%s did not fail with /%s/:\n%s\n' "${*:2}" "$1" "$output" >&2
    exit 1
}

# back_up_under_load NAME: leaves pgbench running, as `bench`. One COPY comes before the backup, and one is open throughout.
back_up_under_load() {
    prints '^done' pgbench --initialize --quiet
    sql -c 'CREATE TABLE loaded (id int PRIMARY KEY)'
    load 1 100000
    pgbench --no-vacuum --client=4 --time=900 >/dev/null &
    bench=$!
    patiently is_true 'count(*) > 100 FROM pgbench_history'
    {
        seq 100001 400000
        patiently is_true 'count(*) = 1 FROM pg_stat_progress_copy'
        at_least=$(transactions)
        prints 'verified backup' "$SPATEDB" backup "$SCRATCH/$1.backup"
        echo "$at_least" >"$SCRATCH/$1.count"
        seq 400001 500000
    } | sql -c 'COPY loaded FROM STDIN'
}

stop_bench() {
    kill "$bench"
    wait "$bench" || true
    patiently is_true 'count(*) = 1 FROM pg_stat_activity'
}

# restored NAME FEWEST MOST LOADED ARGUMENT...: it has so many transactions and loaded rows, and its books balance.
restored() (
    prints 'is restored' "$SPATEDB" restore -D "$SCRATCH/$1" "${@:5}"
    prints 'faults: 0' "$SPATEDB" check -D "$SCRATCH/$1"
    start_spatedb "$1"
    trap 'kill "${servers[-1]}"; wait "${servers[-1]}"' EXIT
    export PGPORT=$port
    answers "SELECT count(*) BETWEEN $2 AND $3 FROM pgbench_history" t
    answers 'SELECT count(*), max(id) FROM loaded' "$4|$4"
    total=$(sql -c 'SELECT sum(delta) FROM pgbench_history')
    answers 'SELECT count(*), sum(abalance) FROM pgbench_accounts' "100000|$total"
    answers 'SELECT sum(tbalance) FROM pgbench_tellers' "$total"
    answers 'SELECT sum(bbalance) FROM pgbench_branches' "$total"
)

# through_archive NAME LOCATION [COMMAND]: runs the command once the writing is over.
through_archive() {
    start_spatedb "$1" -c wal_level=replica -c archive_location="$2"
    PGPORT=$port
    back_up_under_load "$1"
    local before time after from=("$SCRATCH/$1.backup" --archive "$2")
    before=$(transactions)
    time=$(sql -c 'SELECT now()')
    after=$(transactions)
    load 500001 600000
    patiently is_true "count(*) > $after FROM pgbench_history"
    stop_bench
    "${@:3}"
    patiently is_archived
    restored "$1-then" "$before" "$after" 500000 "${from[@]}" --to-time "$time"
    restored "$1-end" "$(transactions)" "$(transactions)" 600000 "${from[@]}"
}

back_up_under_load minimal
stop_bench
restored minimal "$(<"$SCRATCH/minimal.count")" "$(transactions)" 100000 "$SCRATCH/minimal.backup"

through_archive directory "$SCRATCH/archive"

patiently bucket PUT ''
# The service hangs until all the writing is over.
end_outage() {
    answers 'SELECT archived_count FROM pg_stat_archiver' 0
    kill -CONT "$weed"
}
kill -STOP "$weed"
through_archive bucket s3://logs/one/two end_outage
restore=("$SPATEDB" restore "$SCRATCH/bucket.backup" -D "$SCRATCH/refused" --archive)
fails 'NoSuchBucket' "${restore[@]}" s3://absent
fails 'SignatureDoesNotMatch' env AWS_SECRET_ACCESS_KEY=wrong "${restore[@]}" s3://logs/one/two
piece=/one/two/$(sql -c 'SELECT last_archived_wal FROM pg_stat_archiver')
# These fill the first page of the listing.
bucket PUT "${piece%%-*}-0.[1-1000]" --data ''
prints 'is restored' "$SPATEDB" restore "$SCRATCH/bucket.backup" -D "$SCRATCH/paged" --archive s3://logs/one/two
bucket PUT "$piece" --data damage
fails 'in the archive is damaged' "${restore[@]}" s3://logs/one/two
bucket DELETE "$piece"
fails 'is missing from the archive' "${restore[@]}" s3://logs/one/two
