find_package(Catch2 REQUIRED)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_compile_features(test_main PUBLIC cxx_std_20)
target_include_directories(test_main PUBLIC . ${PROJECT_SOURCE_DIR}/lib)

# One executable a folder; `ctest -R ops` runs that folder's tests.
function(clkit_test_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE test_main ${ARGN})
  target_compile_options(test_${folder} PRIVATE -O1)
  add_test(NAME ${folder} COMMAND test_${folder})
endfunction()

clkit_test_folder(io clkit::io PkgConfig::CFITSIO)
clkit_test_folder(runtime clkit::clkit)
clkit_test_folder(ops clkit::clkit)
clkit_test_folder(fft clkit::clkit)
