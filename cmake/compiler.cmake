if(KUBEFED_FUZZ)
  set(required_compiler Clang 22)
else()
  set(required_compiler GNU 16)
endif()
list(POP_FRONT required_compiler required_id required_version)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL required_id OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS required_version)
  message(FATAL_ERROR "kubefed needs GCC 16 or later (clang 22 for the fuzzers), but ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Put a newer one first on PATH or "
                      "name it in CXX, and remove ${PROJECT_BINARY_DIR}. docs/install.md says where to get it.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(Boost_USE_STATIC_LIBS ON)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(KUBEFED_WERROR)
  add_compile_options(-Werror)
endif()
if(KUBEFED_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

if(KUBEFED_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_custom_target(fuzzers)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT KUBEFED_FUZZ)
  # Paths relative to the checkout let every clone share one cache. So does naming the compiler's type: ccache
  # cannot tell it from the name `c++`, and would then tie a precompiled header to its clone's file times.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
                                  CCACHE_COMPILERTYPE=gcc CCACHE_INODECACHE=1
                                  CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold $<$<CONFIG:Release>:LINKER:--gc-sections>)
endif()
