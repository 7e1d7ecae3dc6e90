# shellcheck shell=bash
# The status page in headless Chromium, after its scripts' linter and type checker.
# SCREENSHOTS may name a directory to keep pictures of the page in.
. "$(dirname "$0")/common.sh"

start_spatedb watched --http 0
PGPORT=$port
STATUS_URL=$(grep -o 'http://[^ ]*' "$SCRATCH/watched.log")
export STATUS_URL

cp -r "$(dirname "$0")"/browser/* "$(dirname "$0")/../../crates/monitor/page" "$SCRATCH"
cd "$SCRATCH" || exit
npm install --silent --no-audit --no-fund --prefix . playwright-core@1 pg@8 typescript@5 oxlint@1
# The page's files share one scope, so they are checked as the one script that is served.
cat page/{format,chart,main}.js >page.js
npx oxlint --deny-warnings page.js main.mjs
npx tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --target es2022 page.js

pgbench --initialize --quiet 2>/dev/null
node main.mjs
