# shellcheck shell=bash
# Starts a server, points the PG variables at it, and offers the scenarios some helpers.
set -euo pipefail
: "${SPATEDB:?start this through tests/clients/run}"
unset PGHOSTADDR PGSERVICE PGOPTIONS
export PGHOST=127.0.0.1 PGPORT PGUSER=postgres PGDATABASE=postgres PGTZ=UTC
# The servers ask for it through SCRAM, as they do by default.
export PGPASSWORD=scenario SPATEDB_PASSWORD=scenario

SCRATCH=$(mktemp -d)
servers=()
clean_up() {
    (($? == 0)) || tail -n 20 "$SCRATCH"/*.log >&2
    kill -CONT "${servers[@]}" || true
    kill -INT "${servers[@]}" || true
    wait
    rm -rf "$SCRATCH"
}
trap clean_up EXIT

# PostgreSQL and PgBouncer refuse to run as root.
unprivileged=(env --unset=PGPASSWORD --chdir="$SCRATCH")
if ((EUID == 0)); then
    chown nobody "$SCRATCH"
    unprivileged+=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
fi

# start_spatedb NAME [ARGUMENT...]: sets `port`.
start_spatedb() {
    mkfifo "$SCRATCH/$1.greeting"
    "$SPATEDB" serve -D "$SCRATCH/$1" -p 0 -c unix_socket_directories="$SCRATCH" -c shared_buffers=128MB "${@:2}" >"$SCRATCH/$1.greeting" 2>"$SCRATCH/$1.log" &
    servers+=($!)
    port=$(sed -n '/ -p /{s/.* -p \([0-9]*\).*/\1/p;q}' "$SCRATCH/$1.greeting")
    [ -n "$port" ]
}

choose_port() {
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
}

# start_other PROGRAM ARGUMENT...: returns once it answers on `port`.
start_other() {
    "${unprivileged[@]}" "$@" >"$SCRATCH/$1.log" 2>&1 &
    servers+=($!)
    until pg_isready --quiet --port="$port"; do
        kill -0 $!
        sleep 0.1
    done
}

# Sets `port`.
start_postgres() {
    choose_port
    "${unprivileged[@]}" initdb -D postgres -U postgres --auth=trust --locale=C --encoding=UTF8 --no-sync >/dev/null
    start_other postgres -D postgres -p "$port" -h 127.0.0.1 -k '' -c fsync=off -c jit=off
}

sql() { psql -X --no-align --tuples-only --quiet -v ON_ERROR_STOP=1 "$@"; }

# same WHAT EXPECTED ACTUAL
same() {
    [ "$2" = "$3" ] && return
    printf '%s\n  expected: %s\n  actual:   %s\n' "$@" >&2
    exit 1
}

# answers QUERY EXPECTED
answers() { same "$1" "$2" "$(sql -c "$1")"; }

# prints PATTERN COMMAND...: the command succeeds, and its output matches.
prints() {
    local output
    output=$("${@:2}" 2>&1) && grep -Eq -- "$1" <<<"$output" && return
    printf '%s failed, or did not print /%s/:\n%s\n' "${*:2}" "$1" "$output" >&2
    exit 1
}

start_spatedb spatedb
PGPORT=$port
