kubefed_folder(bench kubefed_harness)

add_executable(light_members light_members/main.cpp)
target_link_libraries(light_members PRIVATE kubefed_server_https ${ALLOCATOR})

add_executable(bench main.cpp)
target_link_libraries(bench PRIVATE kubefed_bench CLI11::CLI11 ${ALLOCATOR})
kubefed_reuse_headers(bench precompiled)
add_dependencies(bench kubefed light_members)
