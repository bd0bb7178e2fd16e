kubefed_folder(bench kubefed_harness)

add_executable(light_members light_members/main.cpp)
target_link_libraries(light_members PRIVATE kubefed_server)

add_executable(bench main.cpp)
target_link_libraries(bench PRIVATE kubefed_bench CLI11::CLI11)
kubefed_reuse_headers(bench precompiled_for_tests)
add_dependencies(bench kubefed light_members)
