find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_executable(clkit_command main.cpp beam_change.cpp job.cpp options.cpp report.cpp step.cpp ${commands})
clkit_source_target(clkit_command)
target_include_directories(clkit_command PRIVATE .)
target_link_libraries(clkit_command PRIVATE clkit::clkit clkit::io fmt::fmt CLI11::CLI11
                                            nlohmann_json::nlohmann_json)
target_compile_definitions(clkit_command PRIVATE CLKIT_VERSION="${PROJECT_VERSION}")
set_target_properties(clkit_command PROPERTIES OUTPUT_NAME clkit)
# These two hold the large header-only libraries, and run once.
set_source_files_properties(options.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_executable(clkit-starfield starfield.cpp)
clkit_source_target(clkit-starfield)
target_link_libraries(clkit-starfield PRIVATE clkit::io)

set_target_properties(clkit_command clkit-starfield PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
