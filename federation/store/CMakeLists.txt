kubefed_folder(store kubefed_api SQLite3::SQLite3)
add_subdirectory(etcd)
