kubefed_test(e2e_insight e2e kubefed_harness)
target_sources(e2e_insight_test PRIVATE browser.cpp)
add_dependencies(e2e_insight_test kubefed)
