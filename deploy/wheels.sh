#!/bin/sh
# Fill a folder with softgauge and all that it needs, for a machine with the same system and Python.
# Usage: [TORCH_INDEX=URL] [PYTHON=python3] sh deploy/wheels.sh FOLDER
set -eu

folder=${1:?give the folder for the wheels}
root=$(cd "$(dirname "$0")/.." && pwd)
pip() { "${PYTHON:-python3}" -m pip --disable-pip-version-check "$@" --constraint "$root/constraints.txt"; }

mkdir -p "$folder"
if [ -n "${TORCH_INDEX:-}" ]; then
    pip download --no-deps --index-url "$TORCH_INDEX" --dest "$folder" torch
fi
pip wheel --find-links "$folder" --wheel-dir "$folder" "$root"
