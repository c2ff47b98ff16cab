include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)

# Most files spend longer on the standard headers than on their own code. A compiler cache needs them apart.
function(clkit_precompile target)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <complex> <filesystem> <functional> <map>
                              <memory> <mutex> <numbers> <numeric> <optional> <set> <span> <vector> ${ARGN})
    # GCC 12 raises this one falsely inside string_view::find(), once that is precompiled.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
  endif()
endfunction()

# The language level and warnings shared by the libraries and the command.
function(clkit_source_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                                           $<$<BOOL:${CLKIT_WERROR}>:-Werror>)
  # So that the static libraries can be linked into shared ones.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()
