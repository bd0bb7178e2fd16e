add_executable(soak main.cpp)
target_link_libraries(soak PRIVATE kubefed_harness)
kubefed_reuse_headers(soak precompiled_for_tests)
add_dependencies(soak kubefed)

add_test(NAME soak COMMAND soak 10 1)
set_tests_properties(soak PROPERTIES LABELS e2e TIMEOUT 600)
