find_package(OpenCL REQUIRED)
find_package(nlohmann_json REQUIRED)
clkit_find_needs(core REQUIRED)

file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cl/*.cl)
set(embedded_files ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
add_custom_command(
  OUTPUT ${embedded_files}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/cl -DOUTPUT=${embedded_files}
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${kernel_files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  COMMENT "Embedding the kernels"
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp fft/*.cpp ops/*.cpp radio/*.cpp signal/*.cpp cosmo/*.cpp
     stream/*.cpp measure/*.cpp)
add_library(clkit STATIC ${sources} ${embedded_files})
add_library(clkit::clkit ALIAS clkit)
clkit_source_target(clkit)
clkit_precompile(clkit <fmt/format.h>)
target_include_directories(clkit PRIVATE .)
target_link_libraries(
  clkit
  PUBLIC OpenCL::OpenCL
  PRIVATE PkgConfig::clkit_core_needs Threads::Threads $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
