#!/usr/bin/env bash
# Prints the path of a Python that has the peers, after installing them into the user's cache if need be.
# With "clients", it has Triton's and KServe's clients instead, which need other versions of the peers' libraries.
set -euo pipefail
python=${CNN_PYTHON:-} name=python requirements=bench/requirements.txt
if [[ ${1:-} == clients ]]; then
  python=${CNN_CLIENTS_PYTHON:-} name=python-clients requirements=infer/web/testdata/requirements.txt
fi
if [[ -z $python ]]; then
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/cnn/$name
  [[ -x $venv/bin/python ]] || python3 -m venv "$venv"
  python=$venv/bin/python
  "$python" -m pip install --quiet --requirement "$(dirname "$0")/../$requirements" >&2
fi
echo "$python"
