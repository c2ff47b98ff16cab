find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
list(FILTER sources EXCLUDE REGEX /starfield.cpp$)
add_executable(clkit_command ${sources})
clkit_source_target(clkit_command)
target_include_directories(clkit_command PRIVATE .)
target_link_libraries(clkit_command PRIVATE clkit::clkit clkit::io fmt::fmt CLI11::CLI11
                                            nlohmann_json::nlohmann_json)
target_compile_definitions(clkit_command PRIVATE CLKIT_VERSION="${PROJECT_VERSION}")
set_target_properties(clkit_command PROPERTIES OUTPUT_NAME clkit)
# The work is all in the libraries, and this code compiles much faster so.
target_compile_options(clkit_command PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(clkit-starfield starfield.cpp)
clkit_source_target(clkit-starfield)
target_link_libraries(clkit-starfield PRIVATE clkit::io)

set_target_properties(clkit_command clkit-starfield PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
