kubefed_test(e2e_etcd e2e kubefed_harness kubefed_store_etcd)
target_sources(e2e_etcd_test PRIVATE history.cpp traffic.cpp
                                     ${PROJECT_SOURCE_DIR}/federation/store/contract_test.cpp)
add_dependencies(e2e_etcd_test kubefed)
