#!/usr/bin/env bash
# Installs what is missing, builds everything and runs all tests. Arguments go to CTest, as in `-R runtime`.
set -euo pipefail
source "$(dirname "$(realpath "$0")")/common.sh"

install_packages "${build_packages[@]}" "${test_packages[@]}"
install_python_packages test/requirements.txt
configure -DCLKIT_BUILD_TESTS=ON -DPython3_EXECUTABLE="$venv/bin/python"
cmake --build "$build" >&2

# The tests run in other folders.
[[ -z ${CLKIT_DATA:-} ]] || CLKIT_DATA=$(realpath -m "$CLKIT_DATA")
exec ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" "$@"
