#!/usr/bin/env bash
# Installs the last commit with pip into a new environment, and uses it away from the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/quickstart" install git python3-venv
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

/usr/bin/python3 -m venv --system-site-packages environment
# Without optimisation it builds in half the time.
CMAKE_ARGS=-DCMAKE_BUILD_TYPE=None environment/bin/pip install --no-index "git+file://$root"
environment/bin/python -c '
import isopleth
assert "environment" in isopleth.__file__
isopleth.run({"model": "training", "fixed": {"llm": "llama-3.1-8b"}, "axes": {"tp": [4, 8]}}, "cube.h5")
assert len(isopleth.open("cube.h5").export()) == 2'
environment/bin/isopleth best cube.h5 --minimize cost_usd
