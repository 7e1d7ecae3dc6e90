# shellcheck shell=bash
# node-postgres, installed from npm.
. "$(dirname "$0")/common.sh"

cp "$(dirname "$0")/node/main.mjs" "$SCRATCH"
npm install --silent --no-audit --no-fund --prefix "$SCRATCH" pg@8 pg-cursor@2 \
    typescript@5 @types/pg@8 @types/pg-cursor@2
"$SCRATCH/node_modules/.bin/tsc" --allowJs --checkJs --strict --noEmit --skipLibCheck --module nodenext \
    --typeRoots "$SCRATCH/node_modules/@types" "$SCRATCH/main.mjs"
node "$SCRATCH/main.mjs"
