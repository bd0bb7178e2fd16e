cmake_minimum_required(VERSION 3.25)
project(kubefed VERSION 0.1.0 LANGUAGES CXX)

option(KUBEFED_TESTS "Build the tests and the benchmark" OFF)
option(KUBEFED_WERROR "Treat warnings as errors" OFF)
option(KUBEFED_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/compiler.cmake)
include(cmake/folder.cmake)

find_package(Boost 1.81 REQUIRED COMPONENTS json url)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)

if(KUBEFED_TESTS)
  find_package(GTest REQUIRED)
  find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
  enable_testing()
endif()
include(cmake/precompiled.cmake)

foreach(folder IN ITEMS selectors federation/base federation/api federation/client federation/store
                        federation/auth federation/registry federation/server sync kubefed)
  add_subdirectory(${folder})
endforeach()
if(KUBEFED_TESTS)
  add_subdirectory(e2e)
endif()
