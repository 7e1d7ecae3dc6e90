# shellcheck shell=bash
# node-postgres, installed from npm.
. "$(dirname "$0")/common.sh"

cp "$(dirname "$0")/node/main.mjs" "$SCRATCH"
npm install --silent --no-audit --no-fund --prefix "$SCRATCH" pg@8 pg-cursor@2
node "$SCRATCH/main.mjs"
