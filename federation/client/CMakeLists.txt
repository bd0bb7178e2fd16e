kubefed_folder(client kubefed_api Boost::url CURL::libcurl)
add_subdirectory(config)
add_subdirectory(etcd)
add_subdirectory(contents)
