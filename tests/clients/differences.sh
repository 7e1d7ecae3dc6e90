# shellcheck shell=bash
# Random SQL gets the answers that a real PostgreSQL gives. Needs its server programs, and `differ`, on the PATH.
. "$(dirname "$0")/common.sh"

# PostgreSQL refuses to run as root.
reference=$(mktemp -d)
unprivileged=(env --chdir="$reference")
if ((EUID == 0)); then
    chown nobody "$reference"
    unprivileged+=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
fi
control() { "${unprivileged[@]}" pg_ctl --silent --pgdata=data "$@"; }
trap 'control stop --mode=immediate; rm -rf "$reference"' EXIT

port=$((20000 + RANDOM % 10000))
control initdb --options='--username=postgres --auth=trust --locale=C --encoding=UTF8 --no-sync'
control start --log=log --options="-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off -c jit=off"
for seed in 1 2 3; do
    differ "127.0.0.1:$port" "$PGHOST:$PGPORT" $seed 1000
done
