# shellcheck shell=bash
# The Python drivers, installed from PyPI.
. "$(dirname "$0")/common.sh"

python3 -m venv "$SCRATCH/venv"
"$SCRATCH/venv/bin/pip" install --quiet --no-compile --disable-pip-version-check --requirement "$(dirname "$0")/python/requirements.txt"
for program in "$(dirname "$0")"/python/*.py; do
    "$SCRATCH/venv/bin/python" "$program"
done
