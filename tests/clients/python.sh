# shellcheck shell=bash
# The Python drivers, installed from PyPI, after the linter and the type checker of all the scenarios' Python.
. "$(dirname "$0")/common.sh"

python3 -m venv "$SCRATCH/venv"
"$SCRATCH/venv/bin/pip" install --quiet --no-compile --disable-pip-version-check --requirement "$(dirname "$0")/python/requirements.txt"
programs=("$(dirname "$0")"/*/*.py)
"$SCRATCH/venv/bin/ruff" check --quiet --no-cache "${programs[@]}"
"$SCRATCH/venv/bin/ruff" format --diff --quiet --no-cache --line-length=120 "${programs[@]}"
"$SCRATCH/venv/bin/mypy" --cache-dir=/dev/null --check-untyped-defs --follow-imports=skip --ignore-missing-imports "${programs[@]}"

for program in "$(dirname "$0")"/python/*.py; do
    "$SCRATCH/venv/bin/python" "$program"
done
