add_subdirectory(harness)
add_subdirectory(simulation)
add_subdirectory(sync)

kubefed_test(e2e e2e kubefed_harness)
if(TARGET kubefed)
  add_dependencies(e2e_test kubefed)
endif()
