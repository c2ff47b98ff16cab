find_package(OpenCL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES vkFFT)

# compare.py loads a module, so that one loop times clkit and its peers.
file(GLOB sources CONFIGURE_DEPENDS module/*.cpp)
if(NOT VKFFT_INCLUDE_DIR)
  list(FILTER sources EXCLUDE REGEX /vkfft.cpp$)
endif()
# Nearly all of VkFFT is its code generator, which runs before any timing and takes minutes to optimise.
set_source_files_properties(module/vkfft.cpp PROPERTIES COMPILE_OPTIONS -O0)

function(clkit_bench_module name real)
  add_library(${name} MODULE ${ARGN} ${sources})
  clkit_source_target(${name})
  # The work is all in the library, and this code compiles much faster so.
  target_compile_options(${name} PRIVATE -O1)
  target_compile_definitions(${name} PRIVATE CLKIT_BENCH_REAL=${real})
  target_link_libraries(${name} PRIVATE clkit::clkit nlohmann_json::nlohmann_json)
  if(VKFFT_INCLUDE_DIR)
    target_include_directories(${name} SYSTEM PRIVATE ${VKFFT_INCLUDE_DIR})
  endif()
endfunction()

clkit_bench_module(clkit_bench float)
# Only survey.py needs this one, and the linter need not see its files twice.
clkit_bench_module(clkit_bench_double double EXCLUDE_FROM_ALL)
set_target_properties(clkit_bench_double PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(clkit_open_device open_device.cpp)
clkit_source_target(clkit_open_device)
target_link_libraries(clkit_open_device PRIVATE OpenCL::OpenCL)
set_target_properties(clkit_open_device PROPERTIES OUTPUT_NAME open-device)
