#!/usr/bin/env bash
# Installs what is missing, builds build/clkit and runs it with the arguments given.
# With none, it clips and smooths a simulated star field and prints the profile.
set -euo pipefail
source "$(dirname "$(realpath "$0")")/common.sh"

# Asking CMake would take longer than most commands do, and it is never silent.
stamp=$build/run.stamp
is_up_to_date() {
  [[ -e $stamp && -x $build/clkit && -x $build/clkit-starfield ]] &&
    [[ -z $(find "$root"/{CMakeLists.txt,apps,cl,cmake,include,lib} -newer "$stamp" -print -quit) ]]
}

if ! is_up_to_date; then
  install_packages "${build_packages[@]}"
  mkdir -p "$build"
  touch "$stamp.started" # A file edited during the build must count as newer.
  configure
  cmake --build "$build" --target clkit_command clkit-starfield >&2
  mv "$stamp.started" "$stamp"
fi

(($#)) && exec "$build/clkit" "$@"

mkdir -p "$build/demo"
cd "$build/demo"
"$build/clkit-starfield" stars.fits --force
show() {
  printf '\n$ clkit %s\n' "$*" >&2
  "$build/clkit" "$@"
}
show sigma-clip stars.fits --axis 0 -o mean.fits --force --profile
show beam mean.fits --target 6arcsec -o smooth.fits --force --profile
printf '\nThe files are in %s\n' "$PWD" >&2
