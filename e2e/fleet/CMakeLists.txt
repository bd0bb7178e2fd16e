kubefed_test(e2e_fleet e2e kubefed_bench)
add_dependencies(e2e_fleet_test kubefed light_members)
