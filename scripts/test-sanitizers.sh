#!/usr/bin/env bash
# Tests the host code under ASan with UBSan, and its threaded parts under TSan.
# Usage: test-sanitizers.sh [address] [thread]
set -euo pipefail
source "$(dirname "$(realpath "$0")")/common.sh"

(($#)) || set -- address thread
install_packages "${build_packages[@]}" "${test_packages[@]}"
install_python_packages test/requirements.txt
cd "$root"

# The command's own refusals exit with 1 or 2, and tests expect those.
# Tracking the driver's thread-local storage crashes GCC 12's leak check.
export ASAN_OPTIONS=exitcode=66:allocator_may_return_null=1:intercept_tls_get_addr=0
export UBSAN_OPTIONS=exitcode=66:print_stacktrace=1
export LSAN_OPTIONS=suppressions=$root/test/support/leaks.supp:print_suppressions=0
export TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1
export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd

# Takes the sanitizers, then the targets.
build_with() {
  build=$root/build/${1%%,*}
  configure -DCMAKE_BUILD_TYPE=None -DCLKIT_SANITIZE="$1" -DCLKIT_BUILD_TESTS=ON
  cmake --build "$build" --target clkit_command "${@:2}" >&2
}

# Takes test files' names. Sanitizers change what a process needs, so tests that measure memory are left out.
test_commands() {
  local files=("${@/#/test/cli/test_}")
  CLKIT=$build/clkit "$venv/bin/pytest" -q -rs -p no:cacheprovider -k 'not memory and not rank' "${files[@]/%/.py}"
}

for sanitizer; do
  case $sanitizer in
    address)
      build_with address,undefined clkit-starfield test_io test_runtime test_vendors
      "$build/test/test_io"
      "$build/test/test_runtime"
      "$build/test/test_vendors" '[plan]'
      test_commands arithmetic audio batches clean command_line convert cosmo deconvolve denoise files image max_filter \
        pictures propagate spectrogram streaming tiff uvfits
      ;;
    thread)
      build_with thread test_runtime
      "$build/test/test_runtime"
      test_commands batches sharing streaming tiff
      ;;
    *)
      echo "Usage: $0 [address] [thread]" >&2
      exit 2
      ;;
  esac
done
