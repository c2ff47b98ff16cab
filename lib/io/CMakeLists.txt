clkit_find_needs(io REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(clkit_io STATIC ${sources})
add_library(clkit::io ALIAS clkit_io)
clkit_source_target(clkit_io)
clkit_precompile(clkit_io <fmt/format.h>)
target_link_libraries(clkit_io PRIVATE PkgConfig::clkit_io_needs Threads::Threads)
