# shellcheck shell=bash
# Rust's `postgres`, fetched from crates.io. It stays out of the workspace, which needs no asynchronous runtime.
. "$(dirname "$0")/common.sh"

cp -r "$(dirname "$0")/rust" "$SCRATCH/scenario"
cd "$SCRATCH/scenario" || exit
rustfmt --check --edition 2024 --config max_width=120,use_small_heuristics=Max src/main.rs
cargo run --quiet -- "host=$PGHOST port=$PGPORT user=$PGUSER password=$PGPASSWORD"
