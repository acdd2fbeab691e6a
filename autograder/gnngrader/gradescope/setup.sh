#!/usr/bin/env bash
# Gradescope runs this once, as root, while it builds the image.
set -euo pipefail
root="${AUTOGRADER_ROOT:-/autograder}"
cd "$root/source"

# The pins are those of the instructor's Python. Ubuntu 22.04 has 3.10, and a 3.11 that is only
# a release candidate, so that version comes from conda-forge, through conda's rattler library.
version=$(cat python-version.txt)
if ! python3 -c 'import ensurepip' 2> /dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv ca-certificates
fi
python3 -m venv ../installer
../installer/bin/python -m pip install --no-cache-dir --only-binary :all: "py-rattler>=0.25,<0.29"
../installer/bin/python - "$version" "$root/python" <<'PYTHON'
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(version, folder):
    wanted = [f"python {version}.*"]
    packages = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect())
    await install(packages, target_prefix=folder, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash Python as it shuts down.
PYTHON
../python/bin/python -m venv ../venv

install() { ../venv/bin/python -m pip install --no-cache-dir --requirement "$1"; }
if ! install requirements.txt; then
  echo "Not all of your library versions exist for this system, so the newest supported are used."
  install requirements-unpinned.txt
fi

# A fault shows now, in the build's log, and not at the first submission.
PYTHONPATH=packages PYTHONUTF8=1 ../venv/bin/python -P -m gnngrader.gradescope.run "$root" --prove
