#!/usr/bin/env bash
# Prints the path of a Python that has the peers, after installing them into the user's cache if need be.
set -euo pipefail
if [[ -z ${CNN_PYTHON:-} ]]; then
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/cnn/python
  [[ -x $venv/bin/python ]] || python3 -m venv "$venv"
  CNN_PYTHON=$venv/bin/python
  "$CNN_PYTHON" -m pip install --quiet --requirement "$(dirname "$0")/../bench/requirements.txt" >&2
fi
echo "$CNN_PYTHON"
