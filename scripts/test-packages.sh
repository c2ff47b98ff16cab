#!/usr/bin/env bash
# Packs what build/ holds, then uses clkit as others would: from the .deb through CMake, from the .tar.gz through
# pkg-config, and from the last commit through FetchContent.
set -euo pipefail
source "$(dirname "$(realpath "$0")")/common.sh"

install_packages dpkg-dev file git
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/examples" "$work"
cd "$work"
export CLKIT_CACHE_DIR=$work/cache

expect() {
  grep -q -- "$1" <<<"$2" && return
  printf 'Expected "%s" in:\n%s\n' "$1" "$2" >&2
  return 1
}

# Takes a folder of built examples. Both ways of smoothing must give the same image.
run_examples() {
  expect 'corner 5, edge 6, inside 9' "$("$1/embedded")"
  expect '^mean [0-9]' "$("$1/smooth_file" stars.npy "$1/smooth.npy")"
  cmp "$1/smooth.npy" smooth.npy
}

cpack --config "$build/CPackConfig.cmake" -B packages >&2
for package in packages/*.deb; do dpkg-deb --extract "$package" deb; done
if dpkg-deb --field packages/clkit_*.deb Depends | grep mpi; then
  echo "The clkit package must not depend on MPI" >&2
  exit 1
fi
mkdir archive
tar -xf packages/*.tar.gz -C archive --strip-components=1
"$build/clkit-starfield" stars.fits
"$build/clkit" convert stars.fits -o stars.npy

echo "== The installed command, with the source tree hidden"
hidden=(unshare --map-root-user --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$root")
if ! "${hidden[@]}" true; then
  echo "Skipped the hiding, which needs a mount namespace"
  hidden=()
fi
"${hidden[@]}" deb/usr/bin/clkit beam stars.npy --kernel 3px -o smooth.npy

if [[ -e $build/clkit-mpi.so ]] && command -v ompi_info >/dev/null; then
  echo "== The installed MPI module"
  expect '"rank": 1' "$(mpirun --allow-run-as-root --oversubscribe --host localhost:2 --mca pml ob1 --mca btl self,vader \
    --mca oob_tcp_if_include lo -np 2 deb/usr/bin/clkit beam stars.npy --kernel 3px -o ranks.npy --json)"
  cmp ranks.npy smooth.npy
fi

echo "== find_package"
cmake -S examples -B installed -DCMAKE_PREFIX_PATH="$work/deb/usr" --log-level=WARNING
"${hidden[@]}" cmake --build installed
run_examples installed

echo "== pkg-config"
mkdir by-hand
modules=$(dirname "$(find archive -name clkit.pc)")
read -ra flags <<<"$(PKG_CONFIG_PATH=$modules pkg-config --cflags --libs clkit clkit-io)"
for example in embedded smooth_file; do c++ -std=c++20 examples/$example.cpp "${flags[@]}" -o by-hand/$example; done
run_examples by-hand

echo "== FetchContent"
cmake -S examples -B fetched -DCLKIT_GIT_URL="file://$root" -DCLKIT_GIT_TAG="$(git -C "$root" rev-parse HEAD)" \
  --log-level=WARNING
cmake --build fetched | tail -n 1
run_examples fetched
