# shellcheck shell=bash
# Scratch servers for the benchmarks. PostgreSQL's programs must be on the PATH. SPATEDB names the program to measure.
set -euo pipefail
shopt -s inherit_errexit

spatedb=${SPATEDB:-$(dirname "${BASH_SOURCE[0]}")/../target/release/spatedb}
scratch=$(mktemp -d)
chmod 755 "$scratch"
export PGHOST=127.0.0.1 PGUSER=postgres PGDATABASE=postgres PGOPTIONS='-c client_min_messages=error'
# By name, each running server's process and port.
declare -A pids ports
# A command to run SpateDB under.
wrapper=()

clean_up() {
    for name in "${!pids[@]}"; do stop "$name" INT; done
    rm -rf "$scratch"
}
trap clean_up EXIT

free_port() {
    local port=$((20000 + RANDOM % 10000))
    if (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then free_port; else echo "$port"; fi
}

# start NAME [SETTING=VALUE...]. The name "postgresql" starts PostgreSQL, and any other SpateDB. It keeps its data.
start() {
    local name=$1 data=$scratch/$1 port user=()
    shift
    port=$(free_port)
    local settings=("${@/#/-c}" -cunix_socket_directories=)
    if [ "$name" = postgresql ]; then
        ((EUID)) || user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
        if [ ! -d "$data" ]; then
            mkdir "$data"
            ((EUID)) || chown nobody "$data"
            "${user[@]}" initdb -D "$data" -U postgres -A trust --locale=C -E UTF8 >/dev/null
        fi
        "${user[@]}" postgres -D "$data" -p "$port" "${settings[@]}" >>"$data.log" 2>&1 &
    else
        "${wrapper[@]}" "$spatedb" serve -D "$data" -p "$port" --auth trust "${settings[@]}" >>"$data.log" 2>&1 &
    fi
    pids[$name]=$! ports[$name]=$port
    until sql "$name" 'SELECT 1' >/dev/null 2>&1; do
        kill -0 "${pids[$name]}" || { tail "$data.log" >&2 && return 1; }
        sleep 0.01
    done
}

# stop NAME SIGNAL
stop() {
    kill "-$2" "${pids[$1]}"
    wait "${pids[$1]}" 2>/dev/null || true
    unset "pids[$1]"
}

# Stops a server with no checkpoint.
crash() { if [ "$1" = postgresql ]; then stop "$1" QUIT; else stop "$1" KILL; fi; }

# sql NAME STATEMENT...
sql() {
    local statements=("${@:2}")
    psql -XqAt -v ON_ERROR_STOP=1 -p "${ports[$1]}" "${statements[@]/#/-c}"
}

# bank NAME SCALE [FLAG...] makes pgbench's tables.
bank() { pgbench -p "${ports[$1]}" -iq -s "${@:2}" 2>/dev/null; }

# rate NAME FLAG... prints pgbench's transactions a second.
rate() { pgbench -p "${ports[$1]}" -n -M prepared "${@:2}" | awk '/^tps/ { printf "%d\n", $3 }'; }

# Prints how many seconds a command takes.
seconds() {
    local began=$EPOCHREALTIME
    "$@" >/dev/null
    calculate "$EPOCHREALTIME - $began"
}

calculate() { awk "BEGIN { printf \"%.2f\\n\", $1 }"; }

# memory_mb NAME VmHWM|VmRSS: peak or present resident memory.
memory_mb() { awk -v field="$2:" '$1 == field { printf "%d\n", $2 / 1024 }' "/proc/${pids[$1]}/status"; }

log_position() { sql "$1" "SELECT pg_current_wal_lsn() - '0/0'"; }
