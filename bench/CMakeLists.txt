find_package(OpenCL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES vkFFT)

# compare.py loads this module, so that one loop times clkit and its peers.
file(GLOB sources CONFIGURE_DEPENDS module/*.cpp)
list(FILTER sources EXCLUDE REGEX /vkfft.cpp$)
add_library(clkit_bench MODULE ${sources})
# The work is all in the library, and this code compiles much faster so.
target_compile_options(clkit_bench PRIVATE -O1)
clkit_source_target(clkit_bench)
target_link_libraries(clkit_bench PRIVATE clkit::clkit nlohmann_json::nlohmann_json)

if(VKFFT_INCLUDE_DIR)
  target_sources(clkit_bench PRIVATE module/vkfft.cpp)
  target_include_directories(clkit_bench SYSTEM PRIVATE ${VKFFT_INCLUDE_DIR})
  # Nearly all of VkFFT is its code generator, which runs before any timing and takes minutes to optimise.
  set_source_files_properties(module/vkfft.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()

add_executable(clkit_open_device open_device.cpp)
clkit_source_target(clkit_open_device)
target_link_libraries(clkit_open_device PRIVATE OpenCL::OpenCL)
set_target_properties(clkit_open_device PROPERTIES OUTPUT_NAME open-device)
