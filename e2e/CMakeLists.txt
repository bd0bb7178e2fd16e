add_subdirectory(harness)
add_subdirectory(simulation)
add_subdirectory(sync)
add_subdirectory(crud)
add_subdirectory(bench)
add_subdirectory(soak)

kubefed_test(e2e e2e kubefed_harness)
add_dependencies(e2e_test kubefed)
