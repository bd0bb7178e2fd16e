kubefed_test(e2e_sync e2e kubefed_harness)
target_sources(e2e_sync_test PRIVATE fixture.cpp kubelet.cpp)
add_dependencies(e2e_sync_test kubefed)
