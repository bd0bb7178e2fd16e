kubefed_folder(client kubefed_api Boost::url CURL::libcurl)
