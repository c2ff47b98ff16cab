find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp team/*.cpp)
list(FILTER sources EXCLUDE REGEX /starfield.cpp$)
add_executable(clkit_command ${sources})
clkit_source_target(clkit_command)
clkit_precompile(clkit_command <fmt/format.h>)
target_include_directories(clkit_command PRIVATE .)
target_link_libraries(clkit_command PRIVATE clkit::clkit clkit::io fmt::fmt CLI11::CLI11
                                            nlohmann_json::nlohmann_json)
target_compile_definitions(clkit_command PRIVATE CLKIT_VERSION="${PROJECT_VERSION}")
set_target_properties(clkit_command PROPERTIES OUTPUT_NAME clkit)
# The work is all in the libraries, and this code compiles much faster so.
target_compile_options(clkit_command PRIVATE $<$<CONFIG:Release>:-O1>)

# MPI is in a module that the command loads only under a launcher: from its own folder, or where it is installed.
include(GNUInstallDirs)
file(RELATIVE_PATH module_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/clkit)
set_source_files_properties(team/rank_channel.cpp PROPERTIES COMPILE_DEFINITIONS
  "CLKIT_MODULE_FOLDER=\"${module_folder}\";CLKIT_MPI_MODULE=\"clkit-mpi${CMAKE_SHARED_MODULE_SUFFIX}\"")
target_link_libraries(clkit_command PRIVATE ${CMAKE_DL_LIBS})
if(CLKIT_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 COMPONENTS CXX)
endif()
if(MPI_FOUND)
  add_library(clkit_mpi MODULE mpi/mpi_channel.cpp)
  clkit_source_target(clkit_mpi)
  target_include_directories(clkit_mpi PRIVATE .)
  target_link_libraries(clkit_mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(clkit_mpi PROPERTIES PREFIX "" OUTPUT_NAME clkit-mpi INSTALL_RPATH_USE_LINK_PATH ON
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(clkit_command clkit_mpi)
endif()

add_executable(clkit-starfield starfield.cpp)
clkit_source_target(clkit-starfield)
target_link_libraries(clkit-starfield PRIVATE clkit::io)

set_target_properties(clkit_command clkit-starfield PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
