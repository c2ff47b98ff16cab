# A project of its own, to copy from. It uses an installed clkit, or fetches one if CLKIT_GIT_URL is set.
cmake_minimum_required(VERSION 3.22)
project(clkit_examples LANGUAGES CXX)

if(CLKIT_GIT_URL)
  set(CLKIT_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")
  include(FetchContent)
  FetchContent_Declare(clkit GIT_REPOSITORY ${CLKIT_GIT_URL} GIT_TAG ${CLKIT_GIT_TAG})
  FetchContent_MakeAvailable(clkit)
else()
  find_package(clkit REQUIRED COMPONENTS io)
endif()

add_executable(embedded embedded.cpp)
target_link_libraries(embedded PRIVATE clkit::clkit)

add_executable(smooth_file smooth_file.cpp)
target_link_libraries(smooth_file PRIVATE clkit::clkit clkit::io)
