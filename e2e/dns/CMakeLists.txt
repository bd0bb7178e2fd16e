kubefed_test(e2e_dns e2e kubefed_harness resolv)
target_sources(e2e_dns_test PRIVATE fixture.cpp name_server.cpp)
add_dependencies(e2e_dns_test kubefed)
