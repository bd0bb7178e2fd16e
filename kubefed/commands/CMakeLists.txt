kubefed_folder(commands kubefed_dashboard kubefed_install)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS KUBEFED_VERSION="v${PROJECT_VERSION}")
