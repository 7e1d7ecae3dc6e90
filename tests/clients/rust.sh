# shellcheck shell=bash
# Rust's `postgres`, fetched from crates.io. It stays out of the workspace, which needs no asynchronous runtime.
. "$(dirname "$0")/common.sh"

cp -r "$(dirname "$0")/rust" "$SCRATCH/scenario"
cd "$SCRATCH/scenario" || exit
cargo run --quiet -- "host=$PGHOST port=$PGPORT user=$PGUSER"
