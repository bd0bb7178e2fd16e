cmake_minimum_required(VERSION 4.4)
project(kubefed VERSION 0.1.0 LANGUAGES CXX)

option(KUBEFED_TESTS "Build the tests and the benchmark" OFF)
option(KUBEFED_WERROR "Treat warnings as errors" OFF)
option(KUBEFED_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(KUBEFED_FUZZ "Build the fuzzers, with clang" OFF)

include(cmake/compiler.cmake)
include(cmake/folder.cmake)

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# Only their headers are used. Their shared libraries would load a second, older C++ runtime.
find_path(FMT_INCLUDE_DIR fmt/format-inl.h REQUIRED)
find_path(SPDLOG_INCLUDE_DIR spdlog/logger.h REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)
# glibc's malloc took over a quarter of the hub's CPU. The sanitizers bring their own.
if(NOT KUBEFED_SANITIZE)
  find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
  set(ALLOCATOR ${MIMALLOC_LIBRARY})
endif()

if(KUBEFED_TESTS)
  find_package(GTest REQUIRED)
  find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
  enable_testing()
  add_custom_target(unit_tests)
  add_test(NAME tools COMMAND ${PROJECT_SOURCE_DIR}/hack/tools_test.py)
endif()
include(cmake/precompiled.cmake)

add_library(fmt STATIC cmake/fmt.cpp)
target_include_directories(fmt SYSTEM PUBLIC ${FMT_INCLUDE_DIR} ${SPDLOG_INCLUDE_DIR})

foreach(folder IN ITEMS selectors federation/base federation/api federation/client federation/store
                        federation/auth federation/registry federation/server sync kubefed packaging)
  add_subdirectory(${folder})
endforeach()
if(KUBEFED_TESTS)
  add_subdirectory(e2e)
endif()
