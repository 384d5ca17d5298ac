#!/usr/bin/env bash
# Sets up what is missing, then runs lint, types and all tests. Arguments go to pytest.
set -eo pipefail
cd "$(dirname "$0")/.."

SFTRACK_SET_UP="test" source scripts/env.sh
ruff check
ruff format --check
mypy
lint-imports --no-cache
exec scripts/isolated.sh python -m pytest "$@"
