# shellcheck shell=bash
# Finds and installs the programs that the tests and CI need. Other scripts source this file.

has() { command -v "$1" > /dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

first_of() {
  for name; do
    if has "$name"; then echo "$name"; return; fi
  done
  return 1
}

# install_package WHAT DEBIAN_PACKAGE OTHER_PACKAGE
install_package() {
  echo "$0: no $1 found, so it is being installed" >&2
  if has apt-get; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2"
  elif has dnf; then as_root dnf install -y "$3"
  elif has apk; then as_root apk add "$3"
  elif has pacman; then as_root pacman -S --noconfirm "$3"
  elif has zypper; then as_root zypper --non-interactive install "$3"
  elif has brew; then brew install "$3"
  else
    echo "$0: no known package manager; install $1 yourself" >&2
    exit 2
  fi
}

# from_conda_forge PACKAGE VERSION [PROGRAM] prints the folder with the package's programs.
from_conda_forge() {
  local place=${KEYSCHEMA_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/keyschema}/$1-$2 conda
  if [ ! -x "$place/bin/${3:-$1}" ]; then
    conda=$(first_of micromamba mamba conda) || {
      echo "$0: $1 $2 comes from conda-forge; install micromamba first" >&2
      exit 2
    }
    echo "$0: no $1 $2 found, so it is being installed in $place" >&2
    "$conda" create --yes --quiet --prefix "$place" --override-channels --channel conda-forge "$1=$2" >&2 || exit 2
  fi
  echo "$place/bin"
}
