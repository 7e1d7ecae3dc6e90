# shellcheck shell=bash
# Helpers for the scenarios. `run` gives each a database in PGDATABASE and a directory in SCRATCH.
set -euo pipefail
: "${PGPORT:?start this through tests/clients/run}" "${SCRATCH:?}"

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
