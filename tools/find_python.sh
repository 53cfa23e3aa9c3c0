#!/usr/bin/env bash
# find_python.sh VERSION: prints the path of that Python, such as 3.14, or says how to get it.
set -euo pipefail
version=$1

# pyenv's shims answer only for the version that is selected.
for python in "python$version" "$(uv python find "$version" 2>/dev/null || true)"; do
  if PYENV_VERSION=$version "$python" -c 'import sys; print(sys.executable)' 2>/dev/null; then
    exit 0
  fi
done
cat >&2 <<END
error: this needs Python $version, and python$version is not on the PATH. Get it in one of these ways:
  uv python install $version
  pyenv install $version
  micromamba create --prefix ~/python$version --channel conda-forge python=$version  # add its bin to the PATH
  sudo apt install python$version-venv python$version-dev  # where the distribution has it
END
exit 1
