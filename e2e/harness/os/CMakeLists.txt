kubefed_folder(harness_os kubefed_api)
set_source_files_properties(places.cpp PROPERTIES COMPILE_DEFINITIONS KUBEFED_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(keeper main.cpp)
add_dependencies(kubefed_harness_os keeper)
