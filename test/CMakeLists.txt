find_package(Catch2 REQUIRED)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_compile_features(test_main PUBLIC cxx_std_20)
target_include_directories(test_main PUBLIC . ${PROJECT_SOURCE_DIR}/lib)

function(clkit_test_executable folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE test_main ${ARGN})
  target_compile_options(test_${folder} PRIVATE -O1)
  clkit_precompile(test_${folder} <random> ${CMAKE_CURRENT_SOURCE_DIR}/support/catch.hpp)
endfunction()

# One executable a folder; `ctest -R ops` runs that folder's tests.
function(clkit_test_folder folder)
  clkit_test_executable(${folder} ${ARGN})
  add_test(NAME ${folder} COMMAND test_${folder})
  # No stored tuning, and no binaries to keep: PoCL has its own cache, and takes long to hand them over.
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT CLKIT_CACHE_DIR=/dev/null)
endfunction()

clkit_test_folder(io clkit::io PkgConfig::clkit_io_needs)
foreach(folder runtime ops fft radio signal cosmo stream measure)
  clkit_test_folder(${folder} clkit::clkit)
endforeach()
# scripts/test-vendors.sh runs this one.
clkit_test_executable(vendors clkit::clkit)

# These need the packages of requirements.txt; -DPython3_EXECUTABLE picks the interpreter that has them.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(CLKIT_BUILD_APPS)
  # One test a file, so that CTest can run them side by side.
  file(GLOB command_tests CONFIGURE_DEPENDS cli/test_*.py)
  foreach(file ${command_tests})
    get_filename_component(name ${file} NAME_WE)
    string(REPLACE test_ cli/ name ${name})
    add_test(NAME ${name} COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT CLKIT=$<TARGET_FILE:clkit_command>)
  endforeach()
  if(CLKIT_BUILD_BENCH)
    add_test(NAME bench COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/compare.py
                                --build ${PROJECT_BINARY_DIR} --shrink 64 --no-neighbours)
    add_test(NAME bench/survey COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/survey.py 1
                                       --build ${PROJECT_BINARY_DIR} --shrink 64 --precisions single
                                       --only "^gradient|diamond")
    add_test(NAME bench/commands COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/commands.py --clkit
                                         $<TARGET_FILE:clkit_command> --only stack copy --shrink 8 --fewer 8
                                         --repeats 1)
  endif()
endif()

# The manual's C++ samples must compile.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(
  OUTPUT manual_samples.cpp
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/support/gather_samples.py manual_samples.cpp ${pages}
  DEPENDS support/gather_samples.py ${pages}
  VERBATIM)
add_executable(manual_samples manual_samples.cpp)
target_link_libraries(manual_samples PRIVATE clkit::clkit clkit::io)
target_compile_options(manual_samples PRIVATE -O0)

# Listed here for the linter. scripts/test-packages.sh builds and runs them as a user would.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
add_library(examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(examples PRIVATE clkit::clkit clkit::io)
