kubefed_test(e2e_network e2e kubefed_harness)
target_sources(e2e_network_test PRIVATE balancer.cpp ../sync/fixture.cpp)
add_dependencies(e2e_network_test kubefed)
