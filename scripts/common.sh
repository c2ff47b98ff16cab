# Sourced by run.sh, test.sh and .ci/run. Everything here talks on stderr, and only when there is work to do.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$build/venv
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# Named as on Debian 12 and Ubuntu 24.04 or later. PoCL makes the CPU an OpenCL device.
build_packages=(g++ make cmake ninja-build pkg-config ocl-icd-opencl-dev pocl-opencl-icd libclblast-dev libclfft-dev
  libcfitsio-dev libcli11-dev libfmt-dev libpng-dev libsndfile1-dev libtiff-dev libxxhash-dev nlohmann-json3-dev zlib1g-dev)
test_packages=(catch2 libcfitsio-bin libopenmpi-dev openmpi-bin python3-venv)

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here, so assuming that the equivalents of these are installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *[ih]i* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # One unreachable source should not stop the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
} >&2 </dev/null

# Takes requirement files, and installs each again only after it has changed.
install_python_packages() {
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  local requirements installed
  for requirements; do
    installed=$venv/installed-${requirements//\//-}
    cmp -s "$root/$requirements" "$installed" && continue
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$root/$requirements"
    cp "$root/$requirements" "$installed"
  done
} >&2

# Takes CMake options. A build folder that exists keeps its generator and its other options.
configure() {
  local generator=()
  [[ ! -e $build/CMakeCache.txt ]] && command -v ninja >/dev/null && generator=(-G Ninja)
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING "$@"
} >&2
