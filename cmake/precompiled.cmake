# Reading these headers is most of the time that a small file takes to compile, so it is done once.
# `make lint` goes without, and so finds a missing #include.
set(common_headers <algorithm> <chrono> <coroutine> <expected> <filesystem> <functional> <list> <map>
                   <memory> <optional> <ranges> <set> <string> <unordered_map> <variant> <vector>
                   <boost/json/value.hpp> <fmt/core.h>)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")

add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(precompiled PUBLIC Boost::json fmt)
target_precompile_headers(precompiled PRIVATE ${common_headers})

if(KUBEFED_TESTS)
  add_library(precompiled_for_tests OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_link_libraries(precompiled_for_tests PUBLIC Boost::json fmt GTest::gmock)
  # Test code is not worth the optimiser's time.
  target_compile_options(precompiled_for_tests PUBLIC -O0)
  target_precompile_headers(precompiled_for_tests PRIVATE ${common_headers} <gmock/gmock.h>)
endif()

function(kubefed_reuse_headers target precompiled)
  target_link_libraries(${target} PRIVATE ${precompiled})
  target_precompile_headers(${target} REUSE_FROM ${precompiled})
endfunction()
