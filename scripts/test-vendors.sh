#!/usr/bin/env bash
# Runs the kernels on other OpenCL runtimes, and compiles them for AMD and Intel GPUs. See docs/devices.md.
# Usage: test-vendors.sh [--quick] [TARGET...]
set -euo pipefail
source "$(dirname "$(realpath "$0")")/common.sh"

all_targets=(pocl3 pocl7 intel rusticl oclgrind gfx90a gfx1030 dg2 pvc)
targets=("${all_targets[@]}")
quick=()
if [[ ${1:-} == --quick ]]; then
  quick=(--quick)
  targets=(rusticl oclgrind gfx90a gfx1030 dg2 pvc)
  shift
fi
(($#)) && targets=("$@")

packages=()
for target in "${targets[@]}"; do
  case $target in
    pocl3 | pocl7 | intel) ;;
    rusticl) packages+=(mesa-opencl-icd) ;;
    oclgrind) packages+=(oclgrind) ;;
    gfx90a | gfx1030) packages+=(clang-15 lld-15 rocm-device-libs) ;;
    dg2 | pvc) packages+=(intel-opencl-icd) ;;
    *)
      echo "Unknown target $target. Usage: $0 [--quick] [TARGET...], with targets from: ${all_targets[*]}" >&2
      exit 2
      ;;
  esac
done

suites=(runtime fft ops radio signal cosmo stream)
((${#quick[@]})) && suites=(runtime)
install_packages "${build_packages[@]}" "${test_packages[@]}" "${packages[@]}"
configure -DCLKIT_BUILD_TESTS=ON
cmake --build "$build" --target test_vendors "${suites[@]/#/test_}" >&2

work=$build/vendors
mkdir -p "$work"
pocl=/etc/OpenCL/vendors/pocl.icd
unset CLKIT_DEVICE CLKIT_CACHE_DIR
export XDG_CACHE_HOME=$work/cache

# Takes a folder under $work, and the conda-forge package to put there.
install_runtime() {
  compgen -G "$work/$1/etc/OpenCL/vendors/*.icd" >/dev/null && return
  if ! command -v micromamba >/dev/null; then
    echo "$1 comes from conda-forge: install micromamba, or name other targets"
    return 1
  fi
  micromamba create --quiet --yes --prefix "$work/$1" --override-channels --channel conda-forge "$2"
}

# Takes the environment that selects a runtime.
run_tests() {
  local suite status=0
  for suite in "${suites[@]}"; do env "$@" "$build/test/test_$suite" '~[large]~[.]' || status=1; done
  ((${#quick[@]})) || env "$@" "$build/test/test_vendors" '[small]' || status=1
  return $status
}

# Takes the tests, the compiler's options, then Oclgrind's. Oclgrind exits with 0 whatever it finds, and starts its own
# log afresh in each context, so its findings are read from stderr. The cache's key lacks these options.
simulate() {
  local said=$work/oclgrind.stderr status=0
  CLKIT_CACHE_DIR=$(mktemp -d "$work/XXXXXX.cache") oclgrind --build-options "-w $2" --max-errors 1000000 "${@:3}" \
    "$build/test/test_vendors" "$1" 2>"$said" || status=1
  rm -r "$work"/*.cache
  # "Written to private memory" is how it reports a copy of a struct with padding.
  sed '/^[0-9]* warnings\? generated\.$/d' "$said" | awk -v RS= '
    !/Uninitialized value written to private memory/ && ++found <= 5 { print $0 "\n" }
    END { exit found > 0 }' || status=1
  return $status
}

compile_for() {
  rm -rf "${work:?}/$1"
  OCL_ICD_VENDORS=$pocl CLKIT_DUMP_KERNELS=$work/$1 "$build/test/test_vendors" "$1" &&
    python3 "$root/scripts/compile_kernels.py" "$1" "$work/$1" --jobs "$CMAKE_BUILD_PARALLEL_LEVEL" "${quick[@]}"
}

check() {
  case $1 in
    pocl3) run_tests OCL_ICD_VENDORS=$pocl ;;
    pocl7) install_runtime pocl7 'pocl=7' && run_tests OCL_ICD_VENDORS="$work/pocl7/etc/OpenCL/vendors" ;;
    intel)
      # It needs a newer libstdc++ than Debian's. Its AVX-512 back end crashes on one kernel in a GPU's shape.
      install_runtime intel intel-opencl-rt && run_tests OCL_ICD_VENDORS="$work/intel/etc/OpenCL/vendors" \
        LD_PRELOAD="$work/intel/lib/libstdc++.so.6" CL_CONFIG_CPU_TARGET_ARCH=core-avx2
      ;;
    rusticl) run_tests OCL_ICD_VENDORS=libRusticlOpenCL.so.1 RUSTICL_ENABLE=llvmpipe ;;
    oclgrind)
      simulate '[small]' '' --data-races --check-api || return
      # It can follow uninitialised values only through code that is neither optimised nor inlined.
      ((${#quick[@]})) || simulate '[traceable]' '-cl-opt-disable -Dalways_inline=unused' --uninitialized
      ;;
    *) compile_for "$1" ;;
  esac
}

failed=()
for target in "${targets[@]}"; do
  echo "== $target (at $SECONDS s)"
  check "$target" || failed+=("$target")
done
if ((${#failed[@]})); then
  echo "Failed: ${failed[*]}"
  exit 1
fi
echo "Passed in $SECONDS s: ${targets[*]}"
