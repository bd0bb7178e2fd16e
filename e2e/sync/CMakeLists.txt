kubefed_test(e2e_sync e2e kubefed_harness)
target_sources(e2e_sync_test PRIVATE balancer.cpp fixture.cpp kubelet.cpp)
add_dependencies(e2e_sync_test kubefed)
# It takes longest, so it starts first.
set_tests_properties(e2e_sync PROPERTIES COST 1000)
