kubefed_test(crud crud kubefed_harness kubefed_sync_kinds)
target_sources(crud_test PRIVATE life_cycle.cpp)
add_dependencies(crud_test kubefed)
